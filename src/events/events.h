/* Event lists and branch filters as people type them, in perf's syntax, turned into encodings. */
#ifndef SKIDLESS_EVENTS_EVENTS_H
#define SKIDLESS_EVENTS_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "base/error.h"

#define EVENTS_MAX	64
#define EVENT_NAME_SIZE 128

struct event {
	char name[EVENT_NAME_SIZE]; /* as typed, less the spaces around it; printable ASCII */
	uint64_t config;	    /* as in a raw perf event: umask << 8 | event */
	unsigned precise;	    /* how many p modifiers it has, 0 to 3 */
	unsigned leader;	    /* index of the first event of its group; its own if alone */
	bool modelled;		    /* it depends on the branch predictor; otherwise it is exact */
};

/* Zero is empty. */
struct event_list {
	struct event items[EVENTS_MAX];
	size_t count;
};

/* Appends the events of one -e argument. Returns 0, or -1 and leaves @list as it was. */
int events_parse(struct event_list *list, const struct cpu *cpu, const char *text,
		 struct error *error);

/*
 * Adds the words of one -j argument to @filter, as perf's branch_sample_type bits; -b is "any".
 * With no word that names a class of branches, "any" is implied when recording. Returns 0 or -1.
 */
int events_parse_filter(uint64_t *filter, const char *text, struct error *error);

/* An event that the model produces, for help text. */
struct event_name {
	const char *name;
	const char *alias; /* another name for it, or NULL */
	uint16_t config;
	const char *summary; /* a short phrase in lower case; says "(modelled)" where it is */
};

/* Ends with a row whose name is NULL. */
extern const struct event_name event_names[];

#endif
