/* skidless mem record and c2c record: `record` of loads and stores, with their addresses. */
#include "cli/commands.h"
#include "cli/record/record.h"

#define MAX_LATENCY 0xffff

#define TEXT(number) #number
#define LATENCY_HELP(usual) \
	"sample only loads that take more than N cycles;\nby default " TEXT(usual)

static int take_types(void *user, const struct option_use *use, struct error *error)
{
	struct measure_request *request = user;

	for (struct word rest = word_of(use->value); rest.text;) {
		struct word type = word_split(&rest, ',');

		if (word_is(type, "load") || word_is(type, "loads"))
			request->operations |= ACCESS_LOAD;
		else if (word_is(type, "store") || word_is(type, "stores"))
			request->operations |= ACCESS_STORE;
		else
			return error_set(error, "-t takes load, store or load,store, not '%s'",
					 use->value);
	}
	return 0;
}

static int take_latency(void *user, const struct option_use *use, struct error *error)
{
	struct measure_request *request = user;

	request->has_load_latency = true;
	return option_number(&request->load_latency, use, error);
}

static int run(int argc, char **argv, const char *usage, const char *examples, bool seeks_sharing)
{
	const struct option_row rows[] = {
		{ 0, "ldlat", "N",
		  seeks_sharing ? LATENCY_HELP(SHARING_LATENCY)
				: LATENCY_HELP(DEFAULT_LOAD_LATENCY),
		  take_latency, .size = sizeof(uint64_t), .max = MAX_LATENCY },
		{ 't', "type", "LIST", "load, store or both, which is the default", take_types,
		  .choices = "load, store" },
		{ OPTION_EVENTS("other events in place of those two") },
		{ RECORD_WINDOWS(NULL) },
		{ .rows = record_rows },
		{ 0 },
	};
	const struct command_syntax syntax = {
		.takes = TAKES_MEASUREMENT,
		.options = rows,
		.usage = usage,
		.examples = examples,
	};

	return record_command(argc, argv, &syntax, seeks_sharing ? RECORD_SHARING : RECORD_MEMORY);
}

int command_mem_record(int argc, char **argv)
{
	return run(argc, argv,
		   "Usage: skidless mem record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		   "Sample a program's loads and stores, with addresses, levels and latencies.\n",
		   "  skidless mem record -- ./prog && skidless mem report\n"
		   "  skidless mem record -t load --ldlat 50 -- ./prog && perf mem report\n"
		   "  skidless mem record --cache L3=8M:16,prefetch=off -- ./prog\n",
		   false);
}

int command_c2c_record(int argc, char **argv)
{
	return run(argc, argv,
		   "Usage: skidless c2c record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		   "Sample a program's slow loads and its stores, to find contended cache lines.\n",
		   "  skidless c2c record -- ./prog && skidless c2c report\n"
		   "  skidless c2c record -g -- ./prog && perf c2c report --stdio\n",
		   true);
}
