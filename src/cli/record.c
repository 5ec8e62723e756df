/* skidless record: samples a program into a perf.data file. */
#include <limits.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/text.h"
#include "cli/text_file.h"
#include "run/run.h"

#define DEFAULT_OUTPUT "perf.data"
#define BYTES_PER_MB   1e6

enum {
	OPTION_DRIVER_STATS = OPTION_FIRST_OWN
};

struct record_request {
	struct shared_options shared;
	uint64_t period, delay_ms, branch_filter;
	bool any_branch;
	const char *driver_stats; /* or NULL */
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
	case 'j':
		return events_parse_filter(&request->branch_filter, value, error);
	case 'D':
		return options_number("-D", value, 0, INT_MAX, &request->delay_ms, error);
	default:
		request->driver_stats = value;
		return *value ? 0 : error_set(error, "--driver-stats needs the name of a file");
	}
}

static const struct option names[] = {
	{ "count", required_argument, NULL, 'c' },
	{ "branch-any", no_argument, NULL, 'b' },
	{ "branch-filter", required_argument, NULL, 'j' },
	{ "delay", required_argument, NULL, 'D' },
	{ "driver-stats", required_argument, NULL, OPTION_DRIVER_STATS },
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MEASUREMENT,
	.letters = "c:bj:D:",
	.names = names,
	.take = take_option,
	.usage = "Usage: skidless record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		 "Sample a program, its threads and its children into a perf.data file.\n"
		 "\n"
		 "  -e, --event LIST           what to sample; by default instructions, or taken\n"
		 "                             branches with -b\n"
		 "  -c, --count N              sample every Nth event; by default the period is\n"
		 "                             random, and grows with the run to bound the file\n"
		 "  -b, --branch-any           add the last taken branches to each sample\n"
		 "  -j, --branch-filter LIST   the same for some branches only: any, any_call,\n"
		 "                             any_ret, call, ind_call, ind_jmp, cond; and u,\n"
		 "                             save_type, no_flags, no_cycles\n"
		 "  -D, --delay MS             leave out the first MS milliseconds\n"
		 "  -o, --output FILE          instead of " DEFAULT_OUTPUT
		 "; an old one becomes FILE.old\n"
		 "      --driver-stats FILE    write the driver's interrupts and costs as JSON\n",
	.examples =
		"  skidless record -- ./prog && perf report\n"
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

static void say_what_was_written(const struct record_options *options,
				 const struct record_result *result)
{
	char events[RUN_MAX_EVENTS * (EVENT_NAME_SIZE + 96)] = "";
	size_t length = 0;

	for (size_t i = 0; i < options->events->count; i++) {
		const struct event *event = &options->events->items[i];
		const struct recorded_event *recorded = &result->events[i];

		length += snprintf(events + length, sizeof(events) - length, "; 1 in %s of %s, %s",
				   text_group_digits(recorded->period).text, event->name,
				   events_kind(event->meaning));
		if (recorded->running < recorded->enabled)
			length += snprintf(events + length, sizeof(events) - length,
					   ", on a counter %.0f%% of the time",
					   100.0 * (double)recorded->running /
						   (double)recorded->enabled);
	}
	if (!result->samples)
		text_say("warning: no samples, as the program ended before %s",
			 options->delay_ms ? "the delay (-D) and one period (-c) had passed"
					   : "one period (-c) had passed");
	text_say("wrote %s sample%s to %s (%.2f MB; software model of %s%s)",
		 text_group_digits(result->samples).text, result->samples == 1 ? "" : "s",
		 options->output, (double)result->bytes / BYTES_PER_MB, options->cpu->name, events);
}

static int write_driver_stats(struct text_file *file, const struct driver_stats *stats,
			      struct error *error)
{
	json_t *root = json_object();

	json_object_set_new(root, "pmis", json_integer(stats->pmis));
	json_object_set_new(root, "pebs_records", json_integer(stats->pebs_records));
	json_object_set_new(root, "pebs_bytes", json_integer(stats->pebs_bytes));
	json_object_set_new(root, "drains", json_integer(stats->drains));
	json_object_set_new(root, "msr_reads", json_integer(stats->msr_reads));
	json_object_set_new(root, "msr_writes", json_integer(stats->msr_writes));
	json_object_set_new(root, "lost", json_integer(stats->lost));
	text_print_json(file->stream, root);
	return text_file_commit(file, error);
}

/* Returns the status to end like, or -1. */
static int record(const struct record_request *request, char **command_line,
		  struct text_file *stats, struct error *error)
{
	int progress_width = 0;
	const struct record_options options = {
		.argv = request->shared.program,
		.cpu = request->shared.cpu,
		.events = &request->shared.events,
		.period = request->period,
		.branch_filter = request->branch_filter,
		.delay_ms = request->delay_ms,
		.output = request->shared.output,
		.command_line = command_line,
		.progress = isatty(STDERR_FILENO) ? show_progress : NULL,
		.user = &progress_width,
	};
	struct record_result result;
	int failed;

	if (stats->output && output_is_at(stats->output, options.output))
		return error_set(error, "--driver-stats and the recording cannot both go to %s",
				 options.output);
	if (process_interrupted())
		return W_EXITCODE(0, process_interrupted());
	failed = run_record(&options, &result, error);
	wipe_progress(progress_width);
	if (failed)
		return -1;
	process_warn_of_misses(result.engine.misses, "samples");
	say_what_was_written(&options, &result);
	if (request->driver_stats && write_driver_stats(stats, &result.driver, error))
		return -1;
	return result.engine.status;
}

int command_record(int argc, char **argv)
{
	struct record_request request = { 0 };
	struct text_file stats;
	struct error error;
	int status;

	process_prepare();
	status = options_read(argc, argv, &syntax, &request, &request.shared);
	if (status != OPTIONS_GO_ON)
		return status;
	if (!complete_request(&request, &error) &&
	    !text_file_open(&stats, request.driver_stats, &error)) {
		status = record(&request, argv, &stats, &error);
		text_file_close(&stats);
	} else {
		status = -1;
	}
	options_free(&request.shared);
	return status < 0 ? process_fail(&error) : process_end_like(status);
}
