/* skidless plan: says how a list of events fits the counters of a CPU. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/plan/output.h"
#include "cli/process.h"
#include "cli/text.h"

struct plan_request {
	struct shared_options shared;
	bool watchdog, pack, json;
};

static const struct option_row option_rows[] = {
	{ OPTION_EVENTS("the events and their groups") },
	{ 0, "pack", NULL, "merge them into the fewest groups, for perf stat",
	  OPTION_FLAG(plan_request, pack) },
	{ 0, "smt", "on|off", "whether a core runs two threads; by default on",
	  OPTION_SWITCH(shared_options, smt) },
	{ 0, "no-smt", OPTION_SET(shared_options, smt, false) },
	{ 0, "watchdog", "on|off", "whether the NMI watchdog runs; by default off",
	  OPTION_SWITCH(plan_request, watchdog) },
	{ 0, "no-watchdog", OPTION_SET(plan_request, watchdog, false) },
	{ OPTION_JSON(plan_request, json) },
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MODEL | TAKES_EVENT_LISTS | TAKES_EVENTS,
	.options = option_rows,
	.usage = "Usage: skidless plan -e LIST [OPTION]...\n"
		 "Show how events fit a CPU's counters, why some do not, and where Linux differs.\n"
		 "The exit status is 1 if an event is rejected.\n",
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
	struct plan_request request = { 0 };
	int status = options_read(argc, argv, &syntax, &request, &request.shared);

	if (status != OPTIONS_GO_ON)
		return status;
	status = show_plan(&request);
	options_free(&request.shared);
	return status;
}
