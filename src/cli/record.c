/* skidless record: samples a program into a perf.data file. */
#include <limits.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/registers.h"
#include "cli/taps.h"
#include "cli/text.h"
#include "run/run.h"

#define DEFAULT_OUTPUT "perf.data"
#define MAX_FREQUENCY  1000000
#define BYTES_PER_MB   1e6

enum {
	OPTION_CALL_GRAPH = OPTION_FIRST_OWN
};

struct record_request {
	struct shared_options shared;
	uint64_t period, frequency, delay_ms, branch_filter, registers;
	bool any_branch, call_graph;
};

static int take_option(void *user, int option, const char *value, struct error *error)
{
	struct record_request *request = user;

	switch (option) {
	case 'c':
		return options_number("-c", value, 1, INT64_MAX, &request->period, error);
	case 'b':
		request->any_branch = true;
		return 0;
	case 'F':
		return options_number("-F", value, 1, MAX_FREQUENCY, &request->frequency, error);
	case 'j':
		if (events_parse_filter(&request->branch_filter, value, error))
			return -1;
		request->shared.wants_branch_counters = request->branch_filter & BRANCH_COUNTERS;
		return 0;
	case 'I':
		return registers_parse(&request->registers, value, error);
	case 'D':
		return options_number("-D", value, 0, INT_MAX, &request->delay_ms, error);
	default:
		request->call_graph = true;
		if (option == 'g' || word_is(word_of(value), "lbr"))
			return 0;
		return error_set(error,
				 "--call-graph takes lbr, not '%s'; it needs neither frame "
				 "pointers nor debug information",
				 value);
	}
}

static const struct option names[] = {
	{ "count", required_argument, NULL, 'c' },
	{ "branch-any", no_argument, NULL, 'b' },
	{ "branch-filter", required_argument, NULL, 'j' },
	{ "delay", required_argument, NULL, 'D' },
	{ "freq", required_argument, NULL, 'F' },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "intr-regs", optional_argument, NULL, 'I' },
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MEASUREMENT,
	.letters = "c:F:bj:gI::D:",
	.names = names,
	.take = take_option,
	.usage = "Usage: skidless record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		 "Sample a program, its threads and its children into a perf.data file.\n"
		 "\n"
		 "  -e, --event LIST           what to sample; by default instructions, or taken\n"
		 "                             branches with -b\n"
		 "  -c, --count N              sample every Nth event; by default the period is\n"
		 "                             random, and grows with the run to bound the file\n"
		 "  -F, --freq N               take N samples a second of modelled time\n"
		 "  -b, --branch-any           add the last taken branches to each sample\n"
		 "  -j, --branch-filter LIST   the same for some branches only: any, any_call,\n"
		 "                             any_ret, call, ind_call, ind_jmp, cond; and u,\n"
		 "                             counter, save_type, no_flags, no_cycles\n"
		 "  -g, --call-graph lbr       add the call stack to each sample\n"
		 "  -I, --intr-regs[=LIST]     add registers, such as ax,r8,flags,xmm0\n"
		 "  -D, --delay MS             leave out the first MS milliseconds\n"
		 "  -o, --output FILE          instead of " DEFAULT_OUTPUT
		 "; an old one becomes FILE.old\n",
	.examples =
		"  skidless record -g -- ./prog && perf report\n"
		"  skidless record -b -- ./prog && perf2bolt -p perf.data -o prog.fdata ./prog\n"
		"  skidless record -e branch-misses:upp -c 1000 -o misses.data -- ./prog\n"
		"  skidless record -j any_call,u -- make -j4\n",
};

static int complete_request(struct record_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;

	if (request->any_branch && request->branch_filter)
		return error_set(error, "-b is short for -j any; give either -b or -j");
	if (request->any_branch && events_parse_filter(&request->branch_filter, "any", error))
		return -1;
	if (request->call_graph && request->branch_filter)
		return error_set(error, "the LBR holds either call stacks or branch stacks; "
					"give either --call-graph or -b and -j");
	if (request->call_graph)
		request->branch_filter = BRANCH_CALL_STACK;
	if (request->period && request->frequency)
		return error_set(error, "-c and -F both set the period; give one");
	if (!shared->output)
		shared->output = DEFAULT_OUTPUT;
	if (!strcmp(shared->output, "-"))
		return error_set(error,
				 "cannot record to '-': standard output is the program's, and "
				 "the optimisers cannot read perf's pipe format; name a file");
	if (shared->events.count)
		return 0;
	return options_add_modelled(
		shared, run_record_default_event(shared->cpu, request->branch_filter).text, error);
}

/* @user is the width of the line on the terminal, which can only grow until it is wiped. */
static void show_progress(void *user, const struct record_progress *progress)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	int *width = user;
	char line[80];

	/* Stay quiet in the background, and while the program has taken the terminal for a job. */
	if (foreground > 0 && foreground != getpgrp())
		return;
	snprintf(line, sizeof(line), "skidless: %s samples, %.1f MB ",
		 text_group_digits(progress->samples).text, (double)progress->bytes / BYTES_PER_MB);
	if (*width < (int)strlen(line))
		*width = strlen(line);
	fprintf(stderr, "\r%-*s", *width, line);
}

static void wipe_progress(int width)
{
	if (width)
		fprintf(stderr, "\r%*s\r", width, "");
}

static void describe_event(FILE *to, const struct record_options *options, size_t index,
			   const struct recorded_event *recorded)
{
	const struct event *event = &options->events->items[index];

	if (recorded->period)
		fprintf(to, "; 1 in %s of ", text_group_digits(recorded->period).text);
	else if (recorded->samples)
		fprintf(to, "; %s a second of ", text_group_digits(options->frequency).text);
	else
		fputs("; counts of ", to);
	fprintf(to, "%s, %s", event->name, events_kind(event->meaning));
	if (recorded->running < recorded->enabled)
		fprintf(to, ", on a counter %.0f%% of the time",
			100.0 * (double)recorded->running / (double)recorded->enabled);
}

static void say_what_was_written(const struct record_options *options,
				 const struct record_result *result)
{
	char events[RUN_MAX_EVENTS * (EVENT_NAME_SIZE + 96)];
	FILE *list = fmemopen(events, sizeof(events), "w");

	for (size_t i = 0; i < options->events->count; i++)
		describe_event(list, options, i, &result->events[i]);
	fclose(list);
	if (options->taps->stats.lost)
		text_say(
			"warning: %s samples were lost, as this CPU's PEBS records cannot tell apart "
			"events that overflow together",
			text_group_digits(options->taps->stats.lost).text);
	if (!result->samples)
		text_say("warning: no samples, as the program ended before %s",
			 options->delay_ms ? "the delay (-D) and one period (-c) had passed"
					   : "one period (-c) had passed");
	text_say("wrote %s sample%s to %s (%.2f MB; software model of %s%s)",
		 text_group_digits(result->samples).text, result->samples == 1 ? "" : "s",
		 options->output, (double)result->bytes / BYTES_PER_MB, options->cpu->name, events);
}

/* Returns the status to end like, or -1. */
static int record(const struct record_request *request, char **command_line, struct taps *taps,
		  struct error *error)
{
	int progress_width = 0;
	const struct record_options options = {
		.argv = request->shared.program,
		.cpu = request->shared.cpu,
		.events = &request->shared.events,
		.period = request->period,
		.frequency = request->frequency,
		.registers = request->registers,
		.taps = &taps->run,
		.branch_filter = request->branch_filter,
		.delay_ms = request->delay_ms,
		.output = request->shared.output,
		.command_line = command_line,
		.progress = isatty(STDERR_FILENO) ? show_progress : NULL,
		.user = &progress_width,
	};
	struct record_result result;
	int failed;

	if (process_interrupted())
		return W_EXITCODE(0, process_interrupted());
	failed = run_record(&options, &result, error);
	wipe_progress(progress_width);
	if (failed)
		return -1;
	process_warn_of_misses(result.engine.misses, "samples");
	say_what_was_written(&options, &result);
	return taps_commit(taps, error) ? -1 : result.engine.status;
}

int command_record(int argc, char **argv)
{
	struct record_request request = { 0 };
	struct taps taps = { 0 };
	struct error error;
	int status;

	process_prepare();
	status = options_read(argc, argv, &syntax, &request, &request.shared);
	if (status != OPTIONS_GO_ON)
		return status;
	if (complete_request(&request, &error) || taps_open(&taps, &request.shared, &error))
		status = -1;
	else
		status = record(&request, argv, &taps, &error);
	taps_close(&taps);
	options_free(&request.shared);
	return status < 0 ? process_fail(&error) : process_end_like(status);
}
