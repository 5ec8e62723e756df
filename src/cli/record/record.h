/* What `record` shares with `mem record` and `c2c record`. */
#ifndef SKIDLESS_CLI_RECORD_RECORD_H
#define SKIDLESS_CLI_RECORD_RECORD_H

#include "cli/options.h"

#define RECORD_DEFAULT_OUTPUT "perf.data"
#define SHARING_LATENCY	      30 /* as in perf: more than a hit in L2, less than one in another core */

enum record_option {
	OPTION_CALL_GRAPH = OPTION_FIRST_OWN,
	OPTION_LOAD_LATENCY,
	OPTION_WINDOWS,
	OPTION_NO_WINDOWS,
	OPTION_DURATION,
};

/* The options that all three take. */
#define RECORD_LETTERS "c:F:gD:k:p:m:"
/* clang-format off */
#define RECORD_NAMES \
	{ "count", required_argument, NULL, 'c' }, \
	{ "freq", required_argument, NULL, 'F' }, \
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH }, \
	{ "clockid", required_argument, NULL, 'k' }, \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "duration", required_argument, NULL, OPTION_DURATION }, \
	{ "windows", optional_argument, NULL, OPTION_WINDOWS }, \
	{ "no-windows", no_argument, NULL, OPTION_NO_WINDOWS }, \
	{ "mmap-pages", required_argument, NULL, 'm' }, \
	{ "delay", required_argument, NULL, 'D' }
/* clang-format on */
#define RECORD_USAGE                                                                        \
	"  -c, --count N              sample every Nth event; by default one is chosen\n"   \
	"  -F, --freq N               take N samples a second; on the model, of its time\n" \
	"  -g                         add the call stack to each sample\n"                  \
	"      --call-graph lbr|fp    the same from the LBR, or by frame pointers\n"        \
	"  -D, --delay MS             leave out the first MS milliseconds\n"                \
	"  -k, --clockid mono|raw|real|boot|tai\n"                                          \
	"                             take times from this clock; mono for JIT dumps\n"     \
	"  -p, --pid PID              follow a running process until Ctrl-C\n"              \
	"      --no-windows           with -p, have the model trace all that it does\n"     \
	"      --duration SECONDS     stop sampling after this time\n"                      \
	"  -m, --mmap-pages N         on the hardware, each CPU's buffer; by default 128\n" \
	"  -o, --output FILE          instead of " RECORD_DEFAULT_OUTPUT                    \
	"; an old one becomes FILE.old\n"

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

/* For command_syntax.take(), with a struct record_request. */
int record_take_option(void *user, int option, const char *value, struct error *error);
/* Runs a command whose @request starts with its defaults. Returns the exit status. */
int record_command(int argc, char **argv, const struct command_syntax *syntax,
		   struct record_request *request);

#endif
