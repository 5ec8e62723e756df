/* What `record` shares with `mem record` and `c2c record`. */
#ifndef SKIDLESS_CLI_RECORD_RECORD_H
#define SKIDLESS_CLI_RECORD_RECORD_H

#include "cli/options.h"

#define RECORD_DEFAULT_OUTPUT "perf.data"

/* Rows that all three commands have. Only record's help shows --windows. */
extern const struct option_row record_rows[];
#define RECORD_WINDOWS(help) 0, "windows", "[=PERCENT]", help, .take = record_take_overhead
int record_take_overhead(void *user, const struct option_use *use, struct error *error);

enum record_kind {
	RECORD_PLAIN,
	RECORD_MEMORY,
	RECORD_SHARING,
};

/* Returns the exit status. */
int record_command(int argc, char **argv, const struct command_syntax *syntax,
		   enum record_kind kind);

#endif
