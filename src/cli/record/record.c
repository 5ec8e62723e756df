/* skidless record: samples a program into a perf.data file. */
#include "cli/record/record.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/process.h"
#include "cli/record/guardian.h"
#include "cli/record/recorded.h"
#include "cli/record/registers.h"
#include "cli/running/backend.h"
#include "cli/running/taps.h"
#include "measure/backends/perf_event/hardware.h"

#define MAX_RING_PAGES (1 << 18)

#define DEFAULT_OVERHEAD 0.03
#define MIN_PERCENT	 0.01
#define MAX_PERCENT	 50
#define MAX_SECONDS	 1e9

int record_take_overhead(void *user, const struct option_use *use, struct error *error)
{
	struct record_request *request = user;
	char *end;
	double percent = use->value ? strtod(use->value, &end) : 0;

	request->overhead = use->value ? percent / 100 : DEFAULT_OVERHEAD;
	if (!use->value || (percent >= MIN_PERCENT && percent <= MAX_PERCENT &&
			    (!word_of(end).length || word_is(word_of(end), "%"))))
		return 0;
	return error_set(
		error,
		"--windows takes the percentage of time that it may cost, from %g to %d, not '%s'",
		MIN_PERCENT, MAX_PERCENT, use->value);
}

static int take_duration(void *user, const struct option_use *use, struct error *error)
{
	struct record_request *request = user;
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "m", 60 }, { "h", 3600 } };
	char *end;
	double number = strtod(use->value, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double seconds = number * units[i].seconds;

		if (word_is(word_of(end), units[i].name) && seconds > 0 && seconds <= MAX_SECONDS) {
			request->duration = (uint64_t)ceil(seconds * SECOND);
			return 0;
		}
	}
	return error_set(error,
			 "--duration takes a time above 0, such as 10, 2.5s, 200ms or 5m, not '%s'",
			 use->value);
}

static int take_pid(void *field, const struct option_use *use, struct error *error)
{
	if (*(pid_t *)field || strchr(use->value, ','))
		return error_set(error, "-p takes one process; run a skidless for each");
	return option_number(field, use, error);
}

static int take_call_graph(void *user, const struct option_use *use, struct error *error)
{
	struct record_request *request = user;

	request->call_graph =
		word_is(word_of(use->value), "fp") ? CALLS_BY_FRAME_POINTERS : CALLS_BY_LBR;
	if (word_is(word_of(use->value), "fp") || word_is(word_of(use->value), "lbr"))
		return 0;
	return error_set(
		error,
		"--call-graph takes lbr or fp, not '%s'; lbr needs neither frame pointers nor debug information",
		use->value);
}

/* In perf's spellings: mono, monotonic, CLOCK_MONOTONIC or 1. */
static int take_clock(void *user, const struct option_use *use, struct error *error)
{
	struct record_request *request = user;
	static const struct {
		const char *name, *short_name;
		clockid_t id;
	} clocks[] = {
		{ "monotonic", "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", "real", CLOCK_REALTIME },
		{ "boottime", "boot", CLOCK_BOOTTIME },
		{ "tai", "tai", CLOCK_TAI },
	};
	const struct word name =
		word_of(use->value + (strncasecmp(use->value, "CLOCK_", 6) ? 0 : 6));

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		char number[16];

		snprintf(number, sizeof(number), "%d", clocks[i].id);
		if (word_is(name, clocks[i].name) || word_is(name, clocks[i].short_name) ||
		    word_is(word_of(use->value), number)) {
			request->has_clock = true;
			request->clock = clocks[i].id;
			return 0;
		}
	}
	return error_set(error, "-k takes mono, raw, real, boot or tai, not '%s'", use->value);
}

/* As perf does, it rounds up to a power of two. */
static int take_pages(void *field, const struct option_use *use, struct error *error)
{
	uint64_t *pages = field;

	if (option_number(pages, use, error))
		return -1;
	while (*pages & (*pages - 1))
		*pages += *pages & -*pages;
	return 0;
}

static int take_branch_filter(void *user, const struct option_use *use, struct error *error)
{
	struct record_request *request = user;

	if (events_parse_filter(&request->branch_filter, use->value, error))
		return -1;
	request->shared.wants_branch_counters = request->branch_filter & BRANCH_COUNTERS;
	return 0;
}

const struct option_row record_rows[] = {
	{ 'c', "count", "N", "sample every Nth event; by default one is chosen",
	  OPTION_NUMBER(record_request, period, 1, INT64_MAX) },
	{ 'F', "freq", "N", "take N samples a second; on the model, of its time",
	  OPTION_NUMBER(record_request, frequency, 1, RUN_MAX_FREQUENCY) },
	{ 'g', NULL, NULL, "add the call stack to each sample",
	  OPTION_SET(record_request, call_graph, CALLS_ANY_WAY) },
	{ 0, "call-graph", "lbr|fp", "the same from the LBR, or by frame pointers",
	  .take = take_call_graph },
	{ 'D', "delay", "MS", "leave out the first MS milliseconds",
	  OPTION_NUMBER(record_request, delay_ms, 0, INT_MAX) },
	{ 'k', "clockid", "mono|raw|real|boot|tai",
	  "take times from this clock; mono for JIT dumps", .take = take_clock },
	{ 'p', "pid", "PID", "follow a running process until Ctrl-C",
	  OPTION_FIELD(take_pid, shared_options, pid), .min = 1, .max = INT_MAX,
	  .completes = COMPLETE_PIDS },
	{ 0, "no-windows", NULL, "with -p, have the model trace all that it does",
	  OPTION_FLAG(record_request, refuses_windows), .implies_model = true },
	{ 0, "duration", "SECONDS", "stop sampling after this time", .take = take_duration },
	{ 'm', "mmap-pages", "N", "on the hardware, each CPU's buffer; by default 128",
	  OPTION_FIELD(take_pages, record_request, ring_pages), .min = 1, .max = MAX_RING_PAGES },
	OPTION_OUTPUT("instead of " RECORD_DEFAULT_OUTPUT "; an old one becomes FILE.old"),
	{ 0 },
};

/* Loads and stores, as far as the user wants them. */
static int add_memory_events(struct record_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;
	uint64_t usual = request->seeks_sharing ? SHARING_LATENCY : DEFAULT_LOAD_LATENCY;
	char loads[64];

	if (!shared->hardware && !shared->cpu->sources)
		return events_refuse_memory(shared->cpu, error);
	if (request->names_latency && request->operations == ACCESS_STORE)
		return error_set(error, "--ldlat is for loads, which -t store leaves out");
	snprintf(loads, sizeof(loads), "cpu/mem-loads,ldlat=%" PRIu64 "/upp",
		 request->names_latency ? request->load_latency : usual);
	if (request->operations != ACCESS_STORE && backend_add_events(shared, loads, error))
		return -1;
	return request->operations == ACCESS_LOAD
		       ? 0
		       : backend_add_events(shared, "cpu/mem-stores/upp", error);
}

static bool needs_frame_pointers(const struct record_request *request)
{
	const struct hardware *hardware = request->shared.hardware;

	if (request->call_graph != CALLS_ANY_WAY || !hardware)
		return request->call_graph == CALLS_BY_FRAME_POINTERS;
	return hardware_needs_frame_pointers(hardware, request->shared.pmu == PMU_HARDWARE);
}

static struct record_options options_of(const struct record_request *request)
{
	const struct shared_options *shared = &request->shared;
	bool frame_pointers = needs_frame_pointers(request);
	bool needs_windows = shared->pid && !shared->hardware && !request->refuses_windows;

	return (struct record_options){
		.hardware = shared->hardware,
		.argv = shared->program,
		.pid = shared->pid,
		.overhead = request->overhead == 0 && needs_windows ? DEFAULT_OVERHEAD
								    : request->overhead,
		.duration = request->duration,
		.isa = shared->isa,
		.regions = shared->regions,
		.cpu = shared->cpu,
		.geometry = &shared->geometry,
		.events = backend_events(shared),
		.period = request->period,
		.frequency = request->frequency,
		.registers = request->registers,
		.addresses = request->addresses,
		.weights = request->weights,
		.frame_pointers = frame_pointers,
		.ring_pages = request->ring_pages,
		.dense = request->seeks_sharing || request->load_latency >= SHARING_LATENCY,
		.branch_filter = request->call_graph && !frame_pointers ? BRANCH_CALL_STACK
									: request->branch_filter,
		.delay_ms = request->delay_ms,
		.has_clock = request->has_clock,
		.clock = request->clock,
		.output = shared->output,
		.interrupted = process_interrupted,
	};
}

static int add_default_events(struct record_request *request, uint64_t branch_filter,
			      struct error *error)
{
	struct shared_options *shared = &request->shared;
	bool may_skid =
		shared->pmu == PMU_HARDWARE || request->call_graph == CALLS_BY_FRAME_POINTERS;

	if ((request->addresses || request->weights) && !request->branch_filter)
		return add_memory_events(request, error);
	return backend_add_events(
		shared,
		shared->hardware
			? hardware_default_event(shared->hardware, branch_filter, may_skid).text
			: run_record_default_event(shared->cpu, branch_filter).text,
		error);
}

static int complete_events(void *user, struct error *error)
{
	struct record_request *request = user;
	struct shared_options *shared = &request->shared;
	const struct record_options options = options_of(request);

	if (!options.events->count && add_default_events(request, options.branch_filter, error))
		return -1;
	if (!shared->hardware && (request->addresses || request->weights) &&
	    events_add_companions(&shared->events, shared->catalogue, error))
		return -1;
	return measure_prepare_record(&options, error);
}

static int complete_request(struct record_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;

	if (request->any_branch && request->branch_filter)
		return error_set(error, "-b is short for -j any; give either -b or -j");
	if (request->any_branch && events_parse_filter(&request->branch_filter, "any", error))
		return -1;
	if (request->call_graph && request->call_graph != CALLS_BY_FRAME_POINTERS &&
	    request->branch_filter)
		return error_set(error, "the LBR holds either call stacks or branch stacks; "
					"give either --call-graph or -b and -j");
	if (request->period && request->frequency)
		return error_set(error, "-c and -F both set the period; give one");
	if (request->overhead > 0 && request->refuses_windows)
		return error_set(error, "give either --windows or --no-windows");
	if (shared->isa && (shared->pid || request->overhead > 0))
		return error_set(
			error,
			"--isa cannot be used with %s: code that runs natively sees the real CPU",
			shared->pid ? "-p" : "--windows");
	if (shared->regions && (shared->pid || request->overhead > 0))
		return error_set(
			error,
			"--regions cannot be used with %s: marks that run natively are not seen",
			shared->pid ? "-p" : "--windows");
	if (shared->events.count && (request->names_latency || request->operations))
		return error_set(
			error,
			"--ldlat and -t choose the events; with -e, write cpu/mem-loads,ldlat=N/");
	if (!shared->output)
		shared->output = RECORD_DEFAULT_OUTPUT;
	if (!strcmp(shared->output, "-"))
		return error_set(error,
				 "cannot record to '-': standard output is the program's, and "
				 "the optimisers cannot read perf's pipe format; name a file");
	return backend_choose(shared, PMU_HARDWARE, complete_events, request, error);
}

struct session {
	struct record_options options;
	const char *reason; /* for the choice of back end */
	int progress_width;
};

static void show_progress(void *user, const struct record_progress *progress)
{
	struct session *session = user;

	recorded_show_progress(&session->progress_width, progress);
}

static void say_written(void *user, const struct record_result *result)
{
	struct session *session = user;

	recorded_wipe_progress(&session->progress_width);
	recorded_say(&session->options, result, session->reason);
}

/* Returns the status to end like, or -1. */
static int record(const struct record_request *request, char **command_line, struct taps *taps,
		  struct error *error)
{
	struct session session = { options_of(request), request->shared.choice.reason, 0 };
	struct record_options *options = &session.options;
	struct record_result result;
	int failed;

	options->taps = &taps->run;
	options->command_line = command_line;
	options->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
	options->written = say_written;
	options->user = &session;
	if (process_interrupted())
		return W_EXITCODE(0, process_interrupted());
	failed = measure_record(options, &result, error);
	recorded_wipe_progress(&session.progress_width);
	return failed || taps_commit(taps, error) ? -1 : result.engine.status;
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
	    (request->shared.pid && !request->shared.hardware && guardian_stand_in(&error)) ||
	    taps_open(&taps, &request->shared, &error))
		status = -1;
	else
		status = record(request, argv, &taps, &error);
	taps_close(&taps);
	options_free(&request->shared);
	return status < 0 ? process_fail(&error, request->shared.program)
			  : process_end_like(status);
}

static const struct option_row option_rows[] = {
	OPTION_EVENTS("what to sample; by default instructions, or taken\n"
		      "branches with -b, or loads and stores with -d or -W"),
	{ 'b', "branch-any", NULL, "add the last taken branches to each sample",
	  OPTION_FLAG(record_request, any_branch) },
	{ 'j', "branch-filter", "LIST", "the same for some branches only: ", take_branch_filter,
	  .choices = "any, any_call,\nany_ret, call, ind_call, ind_jmp, cond; and u,\n"
		     "counter, save_type, no_flags, no_cycles" },
	{ 'I', "intr-regs", "[=LIST]", "add registers, such as ax,r8,flags,xmm0",
	  OPTION_FIELD(registers_take, record_request, registers), .choices = REGISTER_NAMES },
	{ 'd', "data", NULL, "add data addresses and where the data came from",
	  OPTION_FLAG(record_request, addresses) },
	{ 'W', "weight", NULL, "add latencies", OPTION_FLAG(record_request, weights) },
	RECORD_WINDOWS("run natively but for short windows, which cost\n"
		       "this share of the time; by default 3"),
	{ .rows = record_rows },
	{ 0 },
};

static const struct command_syntax record_syntax = {
	.takes = TAKES_MEASUREMENT,
	.options = option_rows,
	.usage = "Usage: skidless record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		 "       skidless record [OPTION]... -p PID\n"
		 "Sample a program, its threads and its children into a perf.data file.\n",
	.examples =
		"  skidless record -g -- ./prog && perf report\n"
		"  skidless record -b -- ./prog && perf2bolt -p perf.data -o prog.fdata ./prog\n"
		"  skidless record -e branch-misses:upp -c 1000 -o misses.data -- ./prog\n"
		"  skidless record -e cpu-clock -g -- ./prog\n"
		"  skidless record -j any_call,u -- make -j4\n"
		"  skidless record -b -p $(pidof server) --duration 30\n",
};

int command_record(int argc, char **argv)
{
	return record_command(argc, argv, &record_syntax, &(struct record_request){ 0 });
}

int command_record_foresee(int argc, char **argv, struct pmu_choice *choice, struct error *error)
{
	struct record_request request = { 0 };
	int failed;

	if (options_read(argc, argv, &record_syntax, &request, &request.shared) != OPTIONS_GO_ON)
		return error_set(error, "the environment has a bad setting");
	failed = complete_request(&request, error);
	*choice = request.shared.choice;
	options_free(&request.shared);
	return failed;
}
