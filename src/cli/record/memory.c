/* skidless mem record and c2c record: `record` of loads and stores, with their addresses. */
#include "cli/commands.h"
#include "cli/record/record.h"

#define MAX_LATENCY 0xffff

#define TEXT(number)	   #number
#define EXPANDED(constant) TEXT(constant)
#define USAGE(latency)                                                                              \
	"      --ldlat N              sample only loads that take more than N cycles;\n"            \
	"                             by default " EXPANDED(                                        \
		latency) "\n"                                                                       \
			 "  -t, --type LIST            load, store or both, which is the default\n" \
			 "  -e, --event LIST           other events in place of those two\n" RECORD_USAGE

static int take_types(struct record_request *request, const char *text, struct error *error)
{
	for (struct word rest = word_of(text); rest.text;) {
		struct word type = word_split(&rest, ',');

		if (word_is(type, "load") || word_is(type, "loads"))
			request->operations |= ACCESS_LOAD;
		else if (word_is(type, "store") || word_is(type, "stores"))
			request->operations |= ACCESS_STORE;
		else
			return error_set(error, "-t takes load, store or load,store, not '%s'",
					 text);
	}
	return 0;
}

static int take_option(void *user, int option, const char *value, struct error *error)
{
	struct record_request *request = user;

	if (option == 't')
		return take_types(request, value, error);
	if (option != OPTION_LOAD_LATENCY)
		return record_take_option(request, option, value, error);
	request->names_latency = true;
	return options_number("--ldlat", value, 0, MAX_LATENCY, &request->load_latency, error);
}

static const struct option names[] = {
	RECORD_NAMES,
	{ "ldlat", required_argument, NULL, OPTION_LOAD_LATENCY },
	{ "type", required_argument, NULL, 't' },
	{ 0 },
};

static int run(int argc, char **argv, const char *usage, const char *examples, bool seeks_sharing)
{
	const struct command_syntax syntax = {
		.takes = TAKES_MEASUREMENT,
		.letters = RECORD_LETTERS "t:",
		.names = names,
		.take = take_option,
		.usage = usage,
		.examples = examples,
	};
	struct record_request request = { .addresses = true,
					  .weights = true,
					  .seeks_sharing = seeks_sharing };

	return record_command(argc, argv, &syntax, &request);
}

int command_mem_record(int argc, char **argv)
{
	return run(argc, argv,
		   "Usage: skidless mem record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		   "Sample a program's loads and stores, with addresses, levels and latencies.\n"
		   "\n" USAGE(DEFAULT_LOAD_LATENCY),
		   "  skidless mem record -- ./prog && skidless mem report\n"
		   "  skidless mem record -t load --ldlat 50 -- ./prog && perf mem report\n"
		   "  skidless mem record --cache L3=8M:16,prefetch=off -- ./prog\n",
		   false);
}

int command_c2c_record(int argc, char **argv)
{
	return run(argc, argv,
		   "Usage: skidless c2c record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		   "Sample a program's slow loads and its stores, to find contended cache lines.\n"
		   "\n" USAGE(SHARING_LATENCY),
		   "  skidless c2c record -- ./prog && skidless c2c report\n"
		   "  skidless c2c record -g -- ./prog && perf c2c report --stdio\n",
		   true);
}
