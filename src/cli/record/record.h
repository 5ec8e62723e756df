/* What `record` shares with `mem record` and `c2c record`. */
#ifndef SKIDLESS_CLI_RECORD_RECORD_H
#define SKIDLESS_CLI_RECORD_RECORD_H

#include "cli/options.h"

#define RECORD_DEFAULT_OUTPUT "perf.data"
#define SHARING_LATENCY	      30 /* as in perf: more than a hit in L2, less than one in another core */

enum call_graph {
	CALLS_NONE,
	CALLS_ANY_WAY,
	CALLS_BY_LBR,
	CALLS_BY_FRAME_POINTERS,
};

struct record_request {
	struct shared_options shared;
	uint64_t period, frequency, delay_ms, branch_filter, registers;
	uint64_t duration; /* in nanoseconds */
	double overhead;   /* the share of time for windows, or 0 */
	bool refuses_windows;
	bool has_clock;
	clockid_t clock;
	uint64_t ring_pages;
	enum call_graph call_graph;
	bool any_branch, addresses, weights;

	/* For the default events, with @addresses or @weights. */
	uint64_t load_latency;
	unsigned operations; /* ACCESS_LOAD and ACCESS_STORE; 0 for both */
	bool names_latency, seeks_sharing;
};

/* Rows that all three commands have. Only record's help shows --windows. */
extern const struct option_row record_rows[];
#define RECORD_WINDOWS(help)                                                                  \
	{                                                                                     \
		0, "windows", "[=PERCENT]", help, record_take_overhead, .implies_model = true \
	}
int record_take_overhead(void *user, const struct option_use *use, struct error *error);

/* Runs a command whose @request starts with its defaults. Returns the exit status. */
int record_command(int argc, char **argv, const struct command_syntax *syntax,
		   struct record_request *request);

#endif
