/* What the commands that read a recording share: options, the opening, the warnings, the end. */
#ifndef SKIDLESS_CLI_READING_INPUT_H
#define SKIDLESS_CLI_READING_INPUT_H

#include <jansson.h>

#include "cli/options.h"
#include "cli/reading/filter.h"
#include "cli/reading/progress.h"
#include "symbols/recorded/resolver.h"

enum {
	INPUT_JSON = OPTION_FIRST_OWN,
	INPUT_STDIO, /* perf's; we always print text */
	INPUT_SYMFS,
	INPUT_FILTER, /* plus an enum filter_kind */
	INPUT_FIRST_OWN = INPUT_FILTER + NR_FILTER_KINDS,
};

/* clang-format off */
#define INPUT_LETTERS "i:e:"
#define INPUT_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "json", no_argument, NULL, INPUT_JSON }, \
	{ "stdio", no_argument, NULL, INPUT_STDIO }, \
	{ "symfs", required_argument, NULL, INPUT_SYMFS }, \
	{ "event", required_argument, NULL, 'e' }, \
	{ "comms", required_argument, NULL, INPUT_FILTER + FILTER_COMM }, \
	{ "pid", required_argument, NULL, INPUT_FILTER + FILTER_PID }, \
	{ "tid", required_argument, NULL, INPUT_FILTER + FILTER_TID }, \
	{ "cpu", required_argument, NULL, INPUT_FILTER + FILTER_CPU }, \
	{ "time", required_argument, NULL, INPUT_FILTER + FILTER_TIME }

#define INPUT_FILTER_HELP \
	"      --symfs DIR            look for programs and libraries under DIR\n" \
	"  -e, --event NAME,...       only the samples of these events\n" \
	"      --comm NAME,...        only those of threads with these names\n" \
	"      --pid N,... --tid N,... --cpu N,...\n" \
	"                             only those of these processes, threads or CPUs\n" \
	"      --time START,END       only those between two times, in seconds; either\n" \
	"                             may be left out\n"
#define INPUT_HELP \
	"  -i, --input FILE           the recording; by default perf.data, and - is\n" \
	"                             standard input\n" \
	"      --json                 print JSON\n" INPUT_FILTER_HELP
/* clang-format on */

/* The start of such a command's request. Its resolver's recording gives only the wanted samples. */
struct input {
	const char *path, *symfs;
	bool json;
	bool prints_as_it_reads; /* so progress must keep off a terminal that it prints to */
	struct filter filter;	 /* needs filter_free(), which input_run() does */

	struct resolver resolver;
	struct selection selection;
	struct progress progress;
	bool has_shown_gaps; /* so input_close() need not warn of what ran natively */
};

/* Takes one of INPUT_OPTIONS. */
int input_take_option(struct input *input, int option, const char *value, struct error *error);
/*
 * Reads the options, opens the recording and calls @report, which returns 0 or -1. The syntax's
 * take() is given @input. Returns the exit status, which is 1 if the recording is damaged.
 */
int input_run(int argc, char **argv, const struct command_syntax *syntax, struct input *input,
	      int (*report)(struct input *, struct error *));

/*
 * The steps of input_run(), for a command that reads two files: it may copy an input that is not
 * open yet, and change its path. Both return an exit status, and have printed what is wrong.
 * Closing prints the warnings, so it follows the output; @failure is the command's error or NULL.
 */
int input_open(struct input *input);
int input_close(struct input *input, const struct error *failure);

const struct recording_info *input_info(const struct input *input);
/* Prints a line that says where the numbers come from. */
void input_print_origin(struct input *input);
/* A new object that says the same. */
json_t *input_origin_to_json(const struct input *input);

/*
 * For a recording that has @samples, but none of memory. Returns why a report is empty; or NULL and
 * an @error, if it is not a memory profile at all. @recorder is the command that makes one.
 */
const char *input_explain_no_memory(const struct input *input, uint64_t samples,
				    const char *recorder, struct error *error);

#endif
