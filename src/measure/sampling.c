/* From the user's options to the driver's requests, and to the engine's mode. */
#include "measure/sampling.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"

#define MAX_FILE_BYTES	    100000000
#define SAMPLE_BYTES	    64 /* in the file, roughly, without branches and registers */
#define ACCESS_BYTES	    64
#define MIN_BUDGETED_PERIOD 64 /* with less between bursts, it is cheaper to trace everything */

#define MIN_WARM_UP	     600
#define WARM_UP_YOUTH	     250000.0
#define WINDOW_WARM_UP_SHARE 16

/* The kinds of branch that must be traced to fill the LBR. The engine keeps a call stack itself. */
static unsigned logged_kinds(uint64_t filter)
{
	return filter & BRANCH_CALL_STACK ? 0 : model_lbr_kinds(branch_filter_classes(filter));
}

static bool takes_precision(const struct cpu *cpu, uint64_t config, uint64_t filter)
{
	const struct event_spec spec = { .config = config, .precise = 2, .branch_filter = filter };
	struct demand demand;

	return demand_init(&demand, cpu, cpu_counters(cpu, true), &spec) != DRIVER_BAD_PRECISION;
}

/* Indirect jumps and calls are rarer than the other kinds. */
static unsigned breadth(unsigned kinds)
{
	return bits_set(kinds) +
	       bits_set(kinds & ~(TRACE_BIT(TRACE_INDIRECT_JUMP) | TRACE_BIT(TRACE_INDIRECT_CALL)));
}

/* The smallest event that counts every logged branch gives each the same chance to be seen. */
struct event_text run_record_default_event(const struct cpu *cpu, uint64_t branch_filter)
{
	uint64_t filter = events_complete_filter(branch_filter);
	unsigned logged = logged_kinds(filter);
	const struct event_meaning *best = NULL;
	struct event_text event;

	for (const struct event_meaning *row = cpu->meanings; logged && row->name; row++)
		if (row->source == EVENT_RETIRED && !(logged & ~row->kinds) &&
		    (!best || breadth(row->kinds) < breadth(best->kinds)))
			best = row;
	snprintf(event.text, sizeof(event.text), "%s:u%s", best ? best->name : "instructions",
		 takes_precision(cpu, best ? best->config : CODE_INSTRUCTIONS, filter) ? "pp" : "");
	return event;
}

static bool wants_accesses(const struct record_options *options)
{
	return options->addresses || options->weights;
}

/* A sample must come while its heap block is still at that address, or a real clock still right. */
static unsigned fields_of(const struct record_options *options, const struct event *event)
{
	return SAMPLE_TIME | (event->reads_group ? SAMPLE_COUNTS : 0) |
	       (wants_accesses(options) ? SAMPLE_MEMORY : 0) |
	       (options->addresses || options->has_clock ? SAMPLE_AT_ONCE : 0) |
	       (options->registers ? SAMPLE_REGISTERS : 0) |
	       (options->registers & RUN_XMM_REGISTERS ? SAMPLE_XMM : 0);
}

static void add_request(struct sampling *sampling, size_t index, uint64_t max_samples)
{
	const struct record_options *options = sampling->options;
	const struct event *event = &options->events->items[index];
	struct driver_request *request = &sampling->requests[index];
	struct period_tuner *tuner = &sampling->tuners[index];
	uint64_t period = event->period ? event->period : options->period;

	*request = (struct driver_request){ .spec = event->spec };
	request->spec.branch_filter = event_branch_filter(event, options->branch_filter);
	request->spec.wants_weight = options->weights;
	if (wants_accesses(options) && !request->spec.precise) /* only PEBS has those fields */
		request->spec.precise = 2;
	if (events_only_counts(options->events, index)) {
		request->spec.precise = 0;
		request->spec.branch_filter &= BRANCH_COUNTERS;
	} else if (options->frequency && !period) {
		request->frequency = options->frequency;
		request->fields = fields_of(options, event);
		tuner_init(tuner, 1, max_samples,
			   index); /* so that every sample is kept as it is */
	} else {
		tuner_init(tuner, period, max_samples, index);
		if (options->dense)
			tuner_make_dense(tuner);
		if (options->overhead > 0)
			tuner_suit_to_windows(tuner);
		request->period = tuner->mean;
		request->batch = tuner->fixed ? 0 : CADENCE_BATCH;
		request->fields = fields_of(options, event);
	}
	sampling->predicts |= branch_filter_classes(request->spec.branch_filter) &&
			      !(request->spec.branch_filter & BRANCH_NO_FLAGS);
}

uint64_t sampling_file_time(struct sampling *sampling, uint64_t modelled, bool is_sample)
{
	const struct record_options *options = sampling->options;
	struct timespec now = { 0 };

	if (!options->has_clock)
		return modelled;
	/* What is found in a running process counts as older than all code in its JIT dump. */
	sampling->has_sampled |= is_sample;
	if (sampling->has_sampled || (!options->pid && options->overhead == 0))
		clock_gettime(options->clock, &now);
	sampling->last_time = MAX(sampling->last_time + 1, clock_ns(now));
	return sampling->last_time;
}

uint64_t sampling_burst_length(const struct sampling *sampling, uint64_t period, uint64_t age)
{
	/* The oldest entry's branch counters begin at the one before it. */
	const uint64_t entries = LBR_MAX_DEPTH + 1;
	double share;

	if (sampling->coverage != COVER_BURSTS)
		return age;
	if (!logged_kinds(sampling->branch_filters))
		return 1;
	if (!sampling->predicts)
		return entries;
	if (sampling->options->overhead > 0) /* whose windows must all run at one speed */
		return entries + period / WINDOW_WARM_UP_SHARE;
	/* A default period has grown with the whole run, in which each thread may be young. */
	if (!sampling->tuners[0].fixed && !sampling->options->frequency)
		age = MAX(age, period * period);
	share = MIN(1, sqrt(WARM_UP_YOUTH / (double)age));
	return entries + MAX(MIN_WARM_UP, (uint64_t)(share * (double)period));
}

/* Bursts will do if each is sure to fill the LBR, as it does when every event is logged. */
static bool can_skip(const struct sampling *sampling)
{
	const struct event_meaning *meaning = sampling->options->events->items[0].meaning;
	unsigned logged = logged_kinds(sampling->branch_filters);

	if (sampling->count > 1 || sampling->machine.geometry || meaning->source != EVENT_RETIRED ||
	    (logged && meaning->kinds & ~logged))
		return false;
	/* A window's clock is read only as events are counted down, so they must never be rare. */
	if (sampling->options->overhead > 0 && !(meaning->kinds & TRACE_BIT(TRACE_INSTRUCTION)) &&
	    ~meaning->kinds & TRACE_TAKEN_KINDS)
		return false;
	return !sampling->requests[0].period || !sampling->tuners[0].fixed ||
	       sampling->tuners[0].mean >=
		       MIN_BUDGETED_PERIOD + sampling_burst_length(sampling, 0, 1);
}

static void choose_coverage(struct sampling *sampling)
{
	const struct record_options *options = sampling->options;

	sampling->coverage = COVER_BURSTS;
	if (!can_skip(sampling))
		sampling->coverage = COVER_ALL;
	if (sampling->coverage == COVER_BURSTS || (options->registers && sampling->count == 1)) {
		sampling->budgeted = options->events->items[0].meaning->kinds;
	} else if (options->registers) {
		sampling->coverage = COVER_ALL_WITH_STOPS;
		sampling->budgeted = TRACE_BIT(TRACE_INSTRUCTION);
	}
}

struct soft_pmu *sampling_new_soft_pmu(const struct sampling *sampling,
				       struct soft_pmu_config config,
				       const struct driver_request *requests, struct error *error)
{
	const struct event_list *events = sampling->options->events;
	struct soft_pmu *soft_pmu;

	config.cpu = sampling->options->cpu;
	config.machine = sampling->machine;
	config.max_events = events->count;
	config.rotates = events->count > 1;
	config.no_lbr_mispredict = !sampling->predicts;
	config.samples = true;
	soft_pmu = soft_pmu_new(&config);
	for (size_t i = 0, size; i < events->count; i += size) {
		size = soft_pmu_group_size(events, i);
		if (soft_pmu_add_group(soft_pmu, &events->items[i], &requests[i], size, error)) {
			soft_pmu_free(soft_pmu);
			return NULL;
		}
	}
	return soft_pmu;
}

static int check_event(const struct sampling *sampling, size_t index, struct error *error)
{
	const struct event *event = &sampling->options->events->items[index];
	uint64_t filter = sampling->requests[index].spec.branch_filter;

	if (sampling->options->registers && request_samples(&sampling->requests[index]) &&
	    event->meaning->source != EVENT_RETIRED)
		return error_set(
			error,
			"cannot sample registers with '%s': the model runs behind the program, "
			"which has moved on when a modelled event is known; use an exact event",
			event->name);
	if (sampling->options->registers && sampling->machine.geometry)
		return error_set(
			error,
			"cannot sample registers in a run that follows memory accesses; "
			"leave out either -I, or -d, -W and the events of caches and cycles");
	if (sampling->branch_filters & BRANCH_CALL_STACK && filter && !(filter & BRANCH_CALL_STACK))
		return error_set(error,
				 "'%s' cannot have branch stacks in a file that has call stacks",
				 event->name);
	return 0;
}

/* What a window cannot know. */
static int check_windows(const struct sampling *sampling, struct error *error)
{
	const char *way = sampling->options->pid ? "add --no-windows" : "leave out --windows";

	if (sampling->machine.geometry)
		return error_set(
			error,
			"windows cannot give cache misses, latencies or cycles, as each would start with cold caches; %s, or sample instructions or branches",
			way);
	if (sampling->branch_filters & BRANCH_CALL_STACK)
		return error_set(
			error,
			"windows cannot give call stacks, as they miss the calls that were made before they opened; %s",
			way);
	if (sampling->options->registers && sampling->count > 1)
		return error_set(error, "windows can sample registers with one event only; %s",
				 way);
	for (size_t i = 0; i < sampling->count; i++)
		if (sampling->options->events->items[i].reads_group)
			return error_set(
				error,
				"windows cannot read a group (:S), as its counts stand still between them; %s",
				way);
	return 0;
}

/* Offers the events to a PMU that will never run. */
static int check_events(const struct sampling *sampling, struct error *error)
{
	struct soft_pmu *soft_pmu = sampling_new_soft_pmu(sampling, (struct soft_pmu_config){ 0 },
							  sampling->requests, error);

	if (!soft_pmu)
		return -1;
	soft_pmu_free(soft_pmu);
	for (size_t i = 0; i < sampling->count; i++)
		if (check_event(sampling, i, error))
			return -1;
	return 0;
}

static void choose_machine(struct sampling *sampling)
{
	const struct record_options *options = sampling->options;

	sampling->machine = machine_for(options->cpu, options->geometry, options->events);
	if (wants_accesses(options))
		sampling->machine.geometry = options->geometry;
	if (options->weights && options->cpu->has_retire_latency)
		sampling->machine.timing = &options->cpu->timing;
	if (sampling->machine.geometry)
		sampling->caches = geometry_describe(options->geometry);
}

int sampling_init(struct sampling *sampling, const struct record_options *options,
		  struct error *error)
{
	size_t bytes = SAMPLE_BYTES + bits_set(options->registers) * sizeof(uint64_t);

	*sampling = (struct sampling){ .options = options, .count = options->events->count };
	choose_machine(sampling);
	if (wants_accesses(options))
		bytes += ACCESS_BYTES;
	for (size_t i = 0; i < sampling->count; i++)
		sampling->branch_filters |=
			event_branch_filter(&options->events->items[i], options->branch_filter);
	if (sampling->branch_filters)
		bytes += LBR_MAX_DEPTH * sizeof(struct perf_branch_entry);
	for (size_t i = 0; i < sampling->count; i++)
		add_request(sampling, i, MAX_FILE_BYTES / bytes / sampling->count);
	choose_coverage(sampling);
	if (options->overhead > 0 && check_windows(sampling, error))
		return -1;
	return check_events(sampling, error);
}
