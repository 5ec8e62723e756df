/* skidless plan: says how a list of events fits the counters of a CPU. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/plan/output.h"
#include "cli/process.h"
#include "cli/text.h"
#include "events/words.h"

enum {
	OPTION_SMT = OPTION_FIRST_OWN,
	OPTION_NO_SMT,
	OPTION_WATCHDOG,
	OPTION_NO_WATCHDOG,
	OPTION_PACK,
};

struct plan_request {
	struct shared_options shared;
	char **arguments; /* as getopt_long() sees them */
	bool watchdog, pack, json;
};

/* getopt_long() finds an optional value only after '=', so one after a space is taken here. */
static int take_switch(const struct plan_request *request, const char *option, const char *value,
		       bool *on, struct error *error)
{
	const char *next = request->arguments[optind];

	if (!value && next && next[0] != '-')
		value = request->arguments[optind++];
	*on = !value || word_is(word_of(value), "on");
	if (*on || word_is(word_of(value), "off"))
		return 0;
	return error_set(error, "%s takes on or off, not '%s'", option, value);
}

static int take_option(void *user, int option, const char *value, struct error *error)
{
	struct plan_request *request = user;

	switch (option) {
	case OPTION_SMT:
		return take_switch(request, "--smt", value, &request->shared.smt, error);
	case OPTION_WATCHDOG:
		return take_switch(request, "--watchdog", value, &request->watchdog, error);
	case OPTION_NO_SMT:
		request->shared.smt = false;
		return 0;
	case OPTION_NO_WATCHDOG:
		request->watchdog = false;
		return 0;
	case OPTION_PACK:
		request->pack = true;
		return 0;
	default:
		request->json = true;
		return 0;
	}
}

static const struct option names[] = {
	{ "smt", optional_argument, NULL, OPTION_SMT },
	{ "no-smt", no_argument, NULL, OPTION_NO_SMT },
	{ "watchdog", optional_argument, NULL, OPTION_WATCHDOG },
	{ "no-watchdog", no_argument, NULL, OPTION_NO_WATCHDOG },
	{ "pack", no_argument, NULL, OPTION_PACK },
	{ "json", no_argument, NULL, 'j' },
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MODEL | TAKES_EVENT_LISTS | TAKES_EVENTS,
	.letters = "j",
	.names = names,
	.take = take_option,
	.usage = "Usage: skidless plan -e LIST [OPTION]...\n"
		 "Show how events fit a CPU's counters, why some do not, and where Linux differs.\n"
		 "The exit status is 1 if an event is rejected.\n"
		 "\n"
		 "  -e, --event LIST           the events and their groups\n"
		 "      --pack                 merge them into the fewest groups, for perf stat\n"
		 "      --smt on|off           whether a core runs two threads; by default on\n"
		 "      --watchdog on|off      whether the NMI watchdog runs; by default off\n"
		 "  -j, --json                 print one JSON object\n",
	.examples = "  skidless plan -e cycles,instructions,mem-loads,mem-stores\n"
		    "  skidless plan --model skx --watchdog -e '{cycles,r1c4,r2c4,r4c4,r8c4}'\n"
		    "  skidless plan --pack --event-lists perfmon -e \"$(paste -sd, names.txt)\"\n",
};

static int show_plan(const struct plan_request *request)
{
	const struct plan_options options = {
		.cpu = request->shared.cpu,
		.smt = request->shared.smt,
		.watchdog = request->watchdog,
		.pack = request->pack,
	};
	struct plan plan;
	int status;

	if (!request->shared.events.count) {
		text_say("no events to plan; try 'skidless plan -e cycles,instructions'");
		return EXIT_USAGE;
	}
	plan_make(&plan, &request->shared.events, &options);
	if (request->json)
		plan_print_json(stdout, &plan, &options);
	else
		plan_print_text(stdout, &plan, &options);
	status = process_flush_output() || plan.rejected.count ? EXIT_FAILURE : EXIT_SUCCESS;
	plan_free(&plan);
	return status;
}

int command_plan(int argc, char **argv)
{
	struct plan_request request = { .arguments = argv + 1 };
	int status = options_read(argc, argv, &syntax, &request, &request.shared);

	if (status != OPTIONS_GO_ON)
		return status;
	status = show_plan(&request);
	options_free(&request.shared);
	return status;
}
