/* The parts of skidless report. */
#ifndef SKIDLESS_CLI_REPORT_REPORT_H
#define SKIDLESS_CLI_REPORT_REPORT_H

#include "cli/reading/input.h"
#include "views/views.h"

#define REPORT_KEY_LIST "sym, srcline, addr, dso, comm, pid, tid"

/* What --sort asks for, as masks of VIEW_BY(). Zero if it was not given. */
struct report_sort {
	unsigned keys;	   /* for a sample, and for both ends of a branch */
	unsigned from, to; /* for one end */
};

/* Adds the keys in @text. Returns 0 or -1. */
int report_sort_add(struct report_sort *sort, const char *text, struct error *error);
/* The enum profile_wants that its keys need. */
unsigned report_sort_wants(const struct report_sort *sort);

/* These print the JSON of views.h as text. An event's object has its views as members. */
void report_print_event(const json_t *event, bool is_modelled);
void report_print_folded(const json_t *stacks);
void report_print_summary(const json_t *summary);

/* Prints what mem report would, unless no sample is a load or a store. Returns whether it did. */
bool mem_report_show_if_any(struct input *input, size_t limit);
/* What mem report --json and c2c report --json would print, as new objects. */
json_t *mem_report_json(struct input *input);
json_t *c2c_report_json(struct input *input);

/* Writes the page of all views to @path. Returns 0 or -1. */
int report_html(struct input *input, const char *path, struct error *error);

#endif
