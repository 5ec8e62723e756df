/* What the commands that read a recording share: options, the opening, the warnings, the end. */
#ifndef SKIDLESS_CLI_READING_H
#define SKIDLESS_CLI_READING_H

#include <jansson.h>

#include "cli/options.h"
#include "report/resolver.h"

enum {
	READING_JSON = OPTION_FIRST_OWN,
	READING_STDIO, /* perf's; we always print text */
	READING_FIRST_OWN,
};

#define READING_OPTIONS                                                                         \
	{ "input", required_argument, NULL, 'i' }, { "json", no_argument, NULL, READING_JSON }, \
	{                                                                                       \
		"stdio", no_argument, NULL, READING_STDIO                                       \
	}

#define READING_HELP                                                                                  \
	"  -i, --input FILE           the recording; by default perf.data, and - is standard input\n" \
	"      --json                 print one JSON object\n"

/* The start of such a command's request. */
struct reading {
	const char *path;
	bool json;
	struct resolver resolver;
};

/* Takes one of READING_OPTIONS. */
int reading_take_option(struct reading *reading, int option, const char *value,
			struct error *error);
/*
 * Reads the options, opens the recording and calls @report, which returns 0 or -1. The syntax's
 * take() is given @reading. Returns the exit status, which is 1 if the recording is damaged.
 */
int reading_run(int argc, char **argv, const struct command_syntax *syntax, struct reading *reading,
		int (*report)(struct reading *, struct error *));

const struct recording_info *reading_info(const struct reading *reading);
/* Prints a line that says where the numbers come from. */
void reading_print_origin(const struct reading *reading);
/* A new object that says the same. */
json_t *reading_origin_to_json(const struct reading *reading);
/* As text_to_json(), and NULL becomes null. */
json_t *reading_text_to_json(const char *text);
/* JSON has no room for a count over 2^63, which only a damaged file gives. */
json_t *reading_count_to_json(uint64_t count);

/*
 * For a recording that has @samples, but none of memory. Returns why a report is empty; or NULL and
 * an @error, if it is not a memory profile at all. @recorder is the command that makes one.
 */
const char *reading_explain_no_memory(const struct reading *reading, uint64_t samples,
				      const char *recorder, struct error *error);

#endif
