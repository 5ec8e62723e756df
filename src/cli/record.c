/* skidless record: samples a program into a perf.data file. */
#include "cli/record.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/guardian.h"
#include "cli/process.h"
#include "cli/registers.h"
#include "cli/taps.h"
#include "cli/text.h"
#include "run/run.h"

#define MAX_FREQUENCY 1000000
#define BYTES_PER_MB  1e6

#define DEFAULT_BUDGET 0.03
#define MIN_PERCENT    0.01
#define MAX_PERCENT    50
#define MAX_SECONDS    1e9

static int take_budget(struct record_request *request, const char *text, struct error *error)
{
	char *end;
	double percent = text ? strtod(text, &end) : 0;

	request->budget = text ? percent / 100 : DEFAULT_BUDGET;
	if (!text || (percent >= MIN_PERCENT && percent <= MAX_PERCENT &&
		      (!word_of(end).length || word_is(word_of(end), "%"))))
		return 0;
	return error_set(
		error,
		"--windows takes the percentage of time that it may cost, from %g to %d, not '%s'",
		MIN_PERCENT, MAX_PERCENT, text);
}

static int take_duration(struct record_request *request, const char *text, struct error *error)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "m", 60 }, { "h", 3600 } };
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double seconds = number * units[i].seconds;

		if (word_is(word_of(end), units[i].name) && seconds > 0 && seconds <= MAX_SECONDS) {
			request->duration = (uint64_t)ceil(seconds * SECOND);
			return 0;
		}
	}
	return error_set(error,
			 "--duration takes a time above 0, such as 10, 2.5s, 200ms or 5m, not '%s'",
			 text);
}

static int take_pid(struct record_request *request, const char *text, struct error *error)
{
	uint64_t pid;

	if (request->shared.pid || strchr(text, ','))
		return error_set(error, "-p takes one process; run a skidless for each");
	if (options_number("-p", text, 1, INT_MAX, &pid, error))
		return -1;
	request->shared.pid = (pid_t)pid;
	return 0;
}

int record_take_option(void *user, int option, const char *value, struct error *error)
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
	case 'd':
		request->addresses = true;
		return 0;
	case 'W':
		request->weights = true;
		return 0;
	case 'D':
		return options_number("-D", value, 0, INT_MAX, &request->delay_ms, error);
	case 'p':
		return take_pid(request, value, error);
	case OPTION_DURATION:
		return take_duration(request, value, error);
	case OPTION_WINDOWS:
		return take_budget(request, value, error);
	case OPTION_NO_WINDOWS:
		request->refuses_windows = true;
		return 0;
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

/* Loads and stores, as far as the user wants them. */
static int add_memory_events(struct record_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;
	uint64_t usual = request->seeks_sharing ? SHARING_LATENCY : DEFAULT_LOAD_LATENCY;
	char loads[64];

	if (!shared->cpu->sources)
		return events_refuse_memory(shared->cpu, error);
	if (request->names_latency && request->operations == ACCESS_STORE)
		return error_set(error, "--ldlat is for loads, which -t store leaves out");
	snprintf(loads, sizeof(loads), "cpu/mem-loads,ldlat=%" PRIu64 "/upp",
		 request->names_latency ? request->load_latency : usual);
	if (request->operations != ACCESS_STORE && options_add_modelled(shared, loads, error))
		return -1;
	return request->operations == ACCESS_LOAD
		       ? 0
		       : options_add_modelled(shared, "cpu/mem-stores/upp", error);
}

static int add_default_events(struct record_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;

	if ((request->addresses || request->weights) &&
	    (!request->branch_filter || request->call_graph))
		return add_memory_events(request, error);
	return options_add_modelled(
		shared, run_record_default_event(shared->cpu, request->branch_filter).text, error);
}

static int complete_events(struct record_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;

	if (shared->events.count && (request->names_latency || request->operations))
		return error_set(
			error,
			"--ldlat and -t choose the events; with -e, write cpu/mem-loads,ldlat=N/");
	if (!shared->events.count && add_default_events(request, error))
		return -1;
	if (!request->addresses && !request->weights)
		return 0;
	if (events_add_companions(&shared->events, shared->catalogue, error))
		return -1;
	return options_check_modelled(shared, error);
}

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
	if (request->budget > 0 && request->refuses_windows)
		return error_set(error, "give either --windows or --no-windows");
	if (shared->isa && (shared->pid || request->budget > 0))
		return error_set(
			error,
			"--isa cannot be used with %s: code that runs natively sees the real CPU",
			shared->pid ? "-p" : "--windows");
	if (shared->regions && (shared->pid || request->budget > 0))
		return error_set(
			error,
			"--regions cannot be used with %s: marks that run natively are not seen",
			shared->pid ? "-p" : "--windows");
	if (shared->pid && request->budget == 0 && !request->refuses_windows)
		request->budget = DEFAULT_BUDGET;
	if (!shared->output)
		shared->output = RECORD_DEFAULT_OUTPUT;
	if (!strcmp(shared->output, "-"))
		return error_set(error,
				 "cannot record to '-': standard output is the program's, and "
				 "the optimisers cannot read perf's pipe format; name a file");
	return complete_events(request, error);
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

	if (event->meaning->source == EVENT_COMPANION)
		return;
	if (recorded->period)
		fprintf(to, "; 1 in %s of ", text_group_digits(recorded->period).text);
	else if (recorded->samples)
		fprintf(to, "; %s a second of ", text_group_digits(options->frequency).text);
	else
		fputs("; counts of ", to);
	fprintf(to, "%s, %s", event->name,
		options->budget > 0 ? "estimated" : events_kind(event->meaning));
	if (recorded->running < recorded->enabled)
		fprintf(to, ", on a counter %.0f%% of the time",
			100.0 * (double)recorded->running / (double)recorded->enabled);
}

static void say_what_was_written(const struct record_options *options,
				 const struct record_result *result)
{
	char events[RUN_MAX_EVENTS * (EVENT_NAME_SIZE + 96) + 64];
	FILE *list = fmemopen(events, sizeof(events), "w");

	for (size_t i = 0; i < options->events->count; i++)
		describe_event(list, options, i, &result->events[i]);
	if (options->budget > 0)
		fprintf(list, "; %s window%s", text_group_digits(result->engine.nr_windows).text,
			result->engine.nr_windows == 1 ? "" : "s");
	fclose(list);
	if (options->taps->stats.lost)
		text_say(
			"warning: %s samples were lost, as this CPU's PEBS records cannot tell apart "
			"events that overflow together",
			text_group_digits(options->taps->stats.lost).text);
	if (!result->samples && options->budget > 0 && !result->engine.nr_windows)
		text_say("warning: no samples, as no window found the program at work; %s",
			 options->pid ? "record for longer, while it is busy"
				      : "a short one needs no --windows");
	else if (!result->samples && (options->pid || options->budget > 0))
		text_say("warning: no samples, as less than one period (-c) was seen");
	else if (!result->samples)
		text_say("warning: no samples, as the program ended before %s",
			 options->delay_ms ? "the delay (-D) and one period (-c) had passed"
					   : "one period (-c) had passed");
	text_say("wrote %s sample%s to %s (%.2f MB; software model of %s%s%s%s)",
		 text_group_digits(result->samples).text, result->samples == 1 ? "" : "s",
		 options->output, (double)result->bytes / BYTES_PER_MB, options->cpu->name,
		 options->isa ? ", ISA " : "", options->isa ? options->isa->name : "", events);
}

/* Returns the status to end like, or -1. */
static int record(const struct record_request *request, char **command_line, struct taps *taps,
		  struct error *error)
{
	int progress_width = 0;
	const struct record_options options = {
		.argv = request->shared.program,
		.pid = request->shared.pid,
		.budget = request->budget,
		.duration = request->duration,
		.isa = request->shared.isa,
		.regions = request->shared.regions,
		.cpu = request->shared.cpu,
		.geometry = &request->shared.geometry,
		.events = &request->shared.events,
		.period = request->period,
		.frequency = request->frequency,
		.registers = request->registers,
		.addresses = request->addresses,
		.weights = request->weights,
		.dense = request->seeks_sharing || request->load_latency >= SHARING_LATENCY,
		.taps = &taps->run,
		.branch_filter = request->branch_filter,
		.delay_ms = request->delay_ms,
		.output = request->shared.output,
		.command_line = command_line,
		.progress = isatty(STDERR_FILENO) ? show_progress : NULL,
		.user = &progress_width,
		.interrupted = process_interrupted,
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

int record_command(int argc, char **argv, const struct command_syntax *syntax,
		   struct record_request *request)
{
	struct taps taps = { 0 };
	struct error error;
	int status;

	process_prepare();
	status = options_read(argc, argv, syntax, request, &request->shared);
	if (status != OPTIONS_GO_ON)
		return status;
	if (complete_request(request, &error) ||
	    (request->shared.pid && guardian_stand_in(&error)) ||
	    taps_open(&taps, &request->shared, &error))
		status = -1;
	else
		status = record(request, argv, &taps, &error);
	taps_close(&taps);
	options_free(&request->shared);
	return status < 0 ? process_fail(&error) : process_end_like(status);
}

static const struct option names[] = {
	RECORD_NAMES,
	{ "branch-any", no_argument, NULL, 'b' },
	{ "branch-filter", required_argument, NULL, 'j' },
	{ "intr-regs", optional_argument, NULL, 'I' },
	{ "data", no_argument, NULL, 'd' },
	{ "weight", no_argument, NULL, 'W' },
	{ 0 },
};

static const struct command_syntax record_syntax = {
	.takes = TAKES_MEASUREMENT,
	.letters = RECORD_LETTERS "bj:I::dW",
	.names = names,
	.take = record_take_option,
	.usage =
		"Usage: skidless record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		"       skidless record [OPTION]... -p PID\n"
		"Sample a program, its threads and its children into a perf.data file.\n"
		"\n"
		"  -e, --event LIST           what to sample; by default instructions, or taken\n"
		"                             branches with -b, or loads and stores with -d or -W\n"
		"  -b, --branch-any           add the last taken branches to each sample\n"
		"  -j, --branch-filter LIST   the same for some branches only: any, any_call,\n"
		"                             any_ret, call, ind_call, ind_jmp, cond; and u,\n"
		"                             counter, save_type, no_flags, no_cycles\n"
		"  -I, --intr-regs[=LIST]     add registers, such as ax,r8,flags,xmm0\n"
		"  -d, --data                 add data addresses and where the data came from\n"
		"  -W, --weight               add latencies\n"
		"      --windows[=PERCENT]    run natively but for short windows, which cost\n"
		"                             this share of the time; by default 3\n" RECORD_USAGE,
	.examples =
		"  skidless record -g -- ./prog && perf report\n"
		"  skidless record -b -- ./prog && perf2bolt -p perf.data -o prog.fdata ./prog\n"
		"  skidless record -e branch-misses:upp -c 1000 -o misses.data -- ./prog\n"
		"  skidless record -j any_call,u -- make -j4\n"
		"  skidless record -b -p $(pidof server) --duration 30\n",
};

int command_record(int argc, char **argv)
{
	return record_command(argc, argv, &record_syntax, &(struct record_request){ 0 });
}
