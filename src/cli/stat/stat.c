/* skidless stat: counts the events of a program. */
#include <string.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/running/backend.h"
#include "cli/running/taps.h"
#include "cli/stat/counts.h"
#include "cli/text.h"

#define MAX_REPEATS 1000000

struct stat_request {
	struct shared_options shared;
	uint64_t repeats;
	const char *separator; /* or NULL */
	bool json, detailed, per_thread, multiplex;
};

static int take_separator(void *field, const struct option_use *use, struct error *error)
{
	*(const char **)field = strcmp(use->value, "\\t") ? use->value : "\t";
	return *use->value ? 0 : error_set(error, "-x needs a separator, such as -x,");
}

static const struct option_row option_rows[] = {
	OPTION_EVENTS("what to count; by default the main exact events"),
	{ 'd', "detailed", NULL, "add cycles, and loads and misses of caches and TLBs",
	  OPTION_FLAG(stat_request, detailed) },
	{ 'r', "repeat", "N", "run N times, and show the mean and its spread",
	  OPTION_NUMBER(stat_request, repeats, 1, MAX_REPEATS) },
	{ 0, "per-thread", NULL, "show each thread's counts",
	  OPTION_FLAG(stat_request, per_thread) },
	{ 0, "multiplex", NULL, "take turns on the CPU's counters, and estimate",
	  OPTION_FLAG(stat_request, multiplex) },
	{ 'x', "field-separator", "SEP", "print perf's columns, separated by SEP",
	  OPTION_FIELD(take_separator, stat_request, separator) },
	{ OPTION_JSON(stat_request, json), .alias = "json-output" },
	OPTION_OUTPUT("print to FILE instead of standard error"),
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MEASUREMENT,
	.options = option_rows,
	.usage = "Usage: skidless stat [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
		 "Count the events of a program, its threads and its children.\n",
	.examples = "  skidless stat -- ls -l\n"
		    "  skidless stat -d -- ./prog\n"
		    "  skidless stat -e branches,branch-misses -r 5 -- ./prog\n"
		    "  skidless stat --pmu hardware -e cycles,task-clock,page-faults -- ./prog\n"
		    "  skidless stat --per-thread --json -o counts.json -- make -j4\n",
};

/* Adds the first of @choices that the CPU has, if any, unless the user has named it. */
static int add_choice(struct shared_options *shared, const char *const *choices,
		      struct error *error)
{
	while (*choices && !backend_can_count(shared, *choices))
		choices++;
	if (!*choices || events_find(backend_events(shared), *choices))
		return 0;
	return backend_add_events(shared, *choices, error);
}

/* The main exact ones. */
static int add_default_events(struct shared_options *shared, struct error *error)
{
	static const char *const defaults[][2] = {
		{ "branches" },
		{ "taken-branches" },
		{ "conditional-branches" },
		{ "indirect-branches" },
		{ "calls" },
		{ "returns" },
		{ "loads" },
		{ "stores" },
	};

	/* Even if it cannot be had, so that the reason is told. */
	if (backend_add_events(shared, "instructions", error))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (add_choice(shared, defaults[i], error))
			return -1;
	return 0;
}

static int add_detailed_events(struct shared_options *shared, struct error *error)
{
	static const char *const details[][3] = {
		{ "instructions" },
		{ "cycles" },
		{ "L1-dcache-loads", "loads" },
		{ "L1-dcache-load-misses", "mem_load_uops_retired.l1_miss" },
		{ "LLC-loads" },
		{ "LLC-load-misses", "mem_uops_retired.l2_miss_loads" },
		{ "dTLB-loads" },
		{ "dTLB-load-misses" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(details); i++)
		if (add_choice(shared, details[i], error))
			return -1;
	return 0;
}

static struct stat_options options_of(const struct stat_request *request)
{
	return (struct stat_options){
		.hardware = request->shared.hardware,
		.argv = request->shared.program,
		.isa = request->shared.isa,
		.regions = request->shared.regions,
		.cpu = request->shared.cpu,
		.geometry = &request->shared.geometry,
		.events = backend_events(&request->shared),
		.per_thread = request->per_thread,
		.multiplex = request->multiplex,
	};
}

static int complete_events(void *user, struct error *error)
{
	struct stat_request *request = user;
	struct shared_options *shared = &request->shared;
	const struct stat_options options = options_of(request);

	if ((!options.events->count && add_default_events(shared, error)) ||
	    (request->detailed && add_detailed_events(shared, error)))
		return -1;
	return measure_prepare_stat(&options, error);
}

static int complete_request(struct stat_request *request, struct error *error)
{
	struct shared_options *shared = &request->shared;

	if (request->json && request->separator)
		return error_set(error, "-x and --json are two formats; choose one");
	if (request->per_thread && request->repeats > 1)
		return error_set(error, "--per-thread cannot be used with -r: "
					"each run has threads of its own");
	if (shared->output && !strcmp(shared->output, "-"))
		shared->output = NULL; /* as in perf */
	return backend_choose(
		shared, request->detailed ? PMU_MODEL : measure_first_for_counts(&shared->events),
		complete_events, request, error);
}

static void add_run(struct counts *counts, const struct stat_result *run)
{
	series_add(&counts->wall_ns, run->engine.wall_ns);
	for (size_t i = 0; i < counts->options->events->count; i++) {
		series_add(&counts->events[i], run->totals[i].count);
		counts->times[i].enabled += run->totals[i].enabled;
		counts->times[i].running += run->totals[i].running;
		counts->times[i].is_partial = run->totals[i].is_partial;
		counts->times[i].has_overhead = run->totals[i].has_overhead;
	}
	for (size_t i = 0; i < run->engine.fallbacks.count; i++)
		engine_fallbacks_add(&counts->fallbacks, &run->engine.fallbacks.items[i]);
	counts->used_geometry = run->used_geometry;
	counts->saw_region |= run->engine.saw_region;
	counts->randomised |= run->engine.randomised;
}

/* Returns 0 or -1. Either way @last needs stat_result_free(), and @counts points into it. */
static int repeat(struct counts *counts, uint64_t repeats, struct stat_result *last,
		  struct error *error)
{
	for (uint64_t done = 0; done < repeats; done++) {
		if (process_interrupted()) {
			counts->status = W_EXITCODE(0, process_interrupted());
			break;
		}
		stat_result_free(last);
		if (measure_stat(counts->options, last, error)) {
			*last = (struct stat_result){ 0 };
			return -1;
		}
		if (!counts->status || last->engine.interrupted)
			counts->status = last->engine.status;
		/* A run that was cut short would spoil the mean of whole ones. */
		if (!last->engine.interrupted || !done)
			add_run(counts, last);
		if (last->engine.interrupted)
			break;
	}
	counts->threads = last->threads.items;
	counts->nr_threads = last->threads.count;
	return 0;
}

static int report(const struct stat_request *request, const struct counts *counts,
		  struct text_file *file, struct error *error)
{
	/* JSON says so itself, and on standard error any other line would spoil it. */
	if (!request->json || request->shared.output) {
		process_warn_of_fallbacks("counts", &counts->fallbacks);
		if (counts->randomised)
			process_warn_of_randomisation();
		if (request->shared.regions && !counts->saw_region)
			process_warn_of_no_region();
	}
	if (request->json)
		counts_print_json(file->stream, counts);
	else if (request->separator)
		counts_print_columns(file->stream, counts, request->separator);
	else
		counts_print_table(file->stream, counts, request->shared.output);
	return text_file_commit(file, error);
}

/* Returns the status to end like, or -1. */
static int count(const struct stat_request *request, struct text_file *file, struct taps *taps,
		 struct error *error)
{
	struct stat_options options = options_of(request);
	struct counts counts = { .options = &options,
				 .reason = request->shared.choice.reason,
				 .repeated = request->repeats > 1 };
	struct stat_result last = { 0 };
	int failed;

	options.taps = &taps->run;
	failed = repeat(&counts, request->repeats, &last, error);
	/* The runs before one that could not start still count. */
	if (counts.wall_ns.count &&
	    (report(request, &counts, file, error) || taps_commit(taps, error)))
		failed = -1;
	stat_result_free(&last);
	return failed ? -1 : counts.status;
}

int command_stat(int argc, char **argv)
{
	struct stat_request request = { .repeats = 1 };
	struct text_file file = { 0 };
	struct taps taps = { 0 };
	struct error error;
	int status;

	process_prepare();
	status = options_read(argc, argv, &syntax, &request, &request.shared);
	if (status != OPTIONS_GO_ON)
		return status;
	if (complete_request(&request, &error) ||
	    text_file_open(&file, request.shared.output, &error) ||
	    taps_open(&taps, &request.shared, &error))
		status = -1;
	else
		status = count(&request, &file, &taps, &error);
	taps_close(&taps);
	text_file_close(&file);
	options_free(&request.shared);
	return status < 0 ? process_fail(&error, request.shared.program) : process_end_like(status);
}

int command_stat_foresee(int argc, char **argv, struct pmu_choice *choice, struct error *error)
{
	struct stat_request request = { .repeats = 1 };
	int failed;

	if (options_read(argc, argv, &syntax, &request, &request.shared) != OPTIONS_GO_ON)
		return error_set(error, "the environment has a bad setting");
	failed = complete_request(&request, error);
	*choice = request.shared.choice;
	options_free(&request.shared);
	return failed;
}
