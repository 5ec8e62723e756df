/* The sampling of one thread: its PMU, its periods, and which stretches of it must be traced. */
#include "run/sampler.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_FILE_BYTES	 100000000
#define SAMPLE_BYTES	 64 /* in the file, roughly, without branches */
#define MIN_PACED_PERIOD 64 /* with less between stretches, it is cheaper to trace everything */

#define MIN_WARM_UP   1000
#define WARM_UP_YOUTH 250000.0

static bool predicts(const struct sampling *sampling)
{
	return sampling->branch_filter && !(sampling->branch_filter & BRANCH_NO_FLAGS);
}

/*
 * How many events to trace, up to and including a sample's, when the thread has then retired @age
 * and @period of them since the sample before.
 */
static uint64_t stretch_length(const struct sampling *sampling, uint64_t period, uint64_t age)
{
	double share;

	if (!sampling->branch_filter)
		return 1;
	if (!predicts(sampling))
		return LBR_MAX_DEPTH;
	share = MIN(1, sqrt(WARM_UP_YOUTH / (double)age));
	return LBR_MAX_DEPTH + MAX(MIN_WARM_UP, (uint64_t)(share * (double)period));
}

/* The one that the user has fixed, or 0. */
static uint64_t period_of(const struct record_options *options, size_t event)
{
	return options->events->items[event].period ?: options->period;
}

/* Stretches will do if each is sure to fill the LBR, as it does when every event is logged. */
static unsigned choose_paced(const struct sampling *sampling)
{
	const struct record_options *options = sampling->options;
	const struct event *event = &options->events->items[0];
	unsigned kinds = event->meaning->kinds;
	unsigned logged = model_lbr_kinds(branch_filter_classes(sampling->branch_filter));

	if (options->events->count > 1 || event->meaning->source != EVENT_RETIRED ||
	    (logged && (kinds & ~logged)))
		return 0;
	if (period_of(options, 0) &&
	    period_of(options, 0) < MIN_PACED_PERIOD + stretch_length(sampling, 0, 1))
		return 0;
	return kinds;
}

static uint64_t complete_filter(uint64_t filter)
{
	if (!filter)
		return 0;
	return filter | BRANCH_USER | (branch_filter_classes(filter) ? 0 : BRANCH_ANY);
}

static bool takes_precision(const struct cpu *cpu, uint64_t config, uint64_t filter)
{
	const struct event_spec spec = { .config = config, .precise = 2, .branch_filter = filter };
	struct demand demand;

	return demand_init(&demand, cpu, cpu_counters(cpu, true), &spec) != DRIVER_BAD_PRECISION;
}

/* The smallest event that counts every logged branch gives each the same chance to be seen. */
struct event_text run_record_default_event(const struct cpu *cpu, uint64_t branch_filter)
{
	uint64_t filter = complete_filter(branch_filter);
	unsigned logged = model_lbr_kinds(branch_filter_classes(filter));
	const struct event_meaning *best = NULL;
	struct event_text event;

	for (const struct event_meaning *row = cpu->meanings; logged && row->name; row++)
		if (row->source == EVENT_RETIRED && !(logged & ~row->kinds) &&
		    (!best || bits_set(row->kinds) < bits_set(best->kinds)))
			best = row;
	snprintf(event.text, sizeof(event.text), "%s:u%s", best ? best->name : "instructions",
		 takes_precision(cpu, best ? best->config : CODE_INSTRUCTIONS, filter) ? "pp" : "");
	return event;
}

static struct driver_request request_for(const struct sampling *sampling, size_t index)
{
	const struct pace *pace = &sampling->paces[index];
	struct driver_request request = {
		.spec = sampling->options->events->items[index].spec,
		.period = pace->mean,
		.batch = pace->fixed ? 0 : CADENCE_BATCH,
		.fields = SAMPLE_TIME,
	};

	request.spec.branch_filter = sampling->branch_filter;
	return request;
}

static size_t index_of(const struct sampler *sampler, const struct driver_event *event)
{
	return event - sampler->core->events;
}

static void write_sample(const struct sampler *sampler, const struct driver_sample *sample,
			 uint64_t period)
{
	static const uint8_t perf_types[BRANCH_TYPE_UNKNOWN + 1] = {
		[LBR_CONDITIONAL] = PERF_BR_COND, [LBR_INDIRECT_JUMP] = PERF_BR_IND,
		[LBR_JUMP] = PERF_BR_UNCOND,	  [LBR_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[LBR_CALL] = PERF_BR_CALL,	  [LBR_RETURN] = PERF_BR_RET,
	};
	struct perf_branch_entry branches[LBR_MAX_DEPTH];
	const struct perfdata_sample out = {
		.stamp = { sampler->pid, sampler->tid, sample->tsc },
		.event = index_of(sampler, sample->event),
		.ip = sample->ip,
		.period = period,
		.branches = branches,
		.nr_branches = sample->nr_branches,
	};

	for (unsigned i = 0; i < sample->nr_branches; i++) {
		const struct driver_branch *branch = &sample->branches[i];

		branches[i] = (struct perf_branch_entry){
			.from = branch->from,
			.to = branch->to,
			.mispred = branch->mispredicted,
			.predicted = branch->predicted,
			.cycles = branch->cycles,
			.type = perf_types[branch->type],
		};
	}
	perfdata_write_sample(sampler->sampling->writer, &out);
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	struct sampler *sampler = user;
	size_t index = index_of(sampler, sample->event);
	struct pace *pace = &sampler->sampling->paces[index];
	struct perfdata_writer *writer = sampler->sampling->writer;
	/* The first period was cut short at random, but its sample stands for a whole one. */
	uint64_t period =
		sample->event->samples > 1 ? sample->period : sample->event->request.period;

	period = pace_admit(pace, period);
	if (!period || perfdata_failed(writer))
		return;
	write_sample(sampler, sample, period);
	if (pace_is_outgrown(pace, perfdata_samples(writer, index))) {
		perfdata_thin(writer, index);
		pace->mean *= 2;
	}
}

static uint64_t next_period(void *user, const struct driver_event *event)
{
	struct sampler *sampler = user;

	return cadence_advance(&sampler->cadences[index_of(sampler, event)]);
}

/* Returns NULL if the driver refuses any of the @requests. */
static struct core *new_core(const struct sampling *sampling, struct sampler *sampler,
			     const struct driver_request *requests, struct error *error)
{
	const struct event_list *events = sampling->options->events;
	struct core *core = core_new(&(struct core_config){
		.cpu = sampling->options->cpu,
		.max_events = events->count,
		.rotates = events->count > 1,
		.no_lbr_mispredict = !predicts(sampling),
		.sample = take_sample,
		.next_period = next_period,
		.user = sampler,
	});

	for (size_t i = 0, size; i < events->count; i += size) {
		size = core_group_size(events, i);
		if (core_add_group(core, &events->items[i], &requests[i], size, error)) {
			core_free(core);
			return NULL;
		}
	}
	return core;
}

/* Offers the events to a PMU that will never run. */
static int check_events(const struct sampling *sampling, struct error *error)
{
	struct driver_request requests[RUN_MAX_EVENTS];
	struct core *core;

	for (size_t i = 0; i < sampling->options->events->count; i++)
		requests[i] = request_for(sampling, i);
	core = new_core(sampling, NULL, requests, error);
	if (!core)
		return -1;
	core_free(core);
	return 0;
}

int sampling_init(struct sampling *sampling, const struct record_options *options,
		  struct error *error)
{
	size_t count = options->events->count;
	size_t bytes = SAMPLE_BYTES;

	if (options->branch_filter)
		bytes += LBR_MAX_DEPTH * sizeof(struct perf_branch_entry);
	sampling->options = options;
	sampling->branch_filter = complete_filter(options->branch_filter);
	sampling->paced = choose_paced(sampling);
	for (size_t i = 0; i < count; i++)
		pace_init(&sampling->paces[i], period_of(options, i),
			  MAX_FILE_BYTES / bytes / count, i);
	return check_events(sampling, error);
}

static struct driver_request draw_request(struct sampler *sampler, size_t index)
{
	struct sampling *sampling = sampler->sampling;
	struct cadence *cadence = &sampler->cadences[index];
	struct driver_request request = request_for(sampling, index);

	cadence_init(cadence, &sampling->paces[index],
		     demand_min_period(sampling->options->cpu, &request.spec));
	request.first_period = cadence->first;
	request.period = cadence->periods[0];
	return request;
}

struct sampler *sampler_new(struct sampling *sampling)
{
	size_t count = sampling->options->events->count;
	struct sampler *sampler =
		memory_new(1, sizeof(*sampler) + count * sizeof(*sampler->cadences));
	struct driver_request requests[RUN_MAX_EVENTS];
	struct error error;

	sampler->sampling = sampling;
	for (size_t i = 0; i < count; i++)
		requests[i] = draw_request(sampler, i);
	sampler->core = new_core(sampling, sampler, requests, &error);
	assert(sampler->core);
	driver_switch_in(&sampler->core->driver);
	return sampler;
}

void sampler_finish(struct sampler *sampler, struct record_result *result)
{
	struct core *core = sampler->core;
	const struct driver_stats *own = &core->driver.stats;
	struct driver_stats *stats = &result->driver;

	driver_switch_out(&core->driver);
	for (size_t i = 0; i < core->nr_events; i++) {
		struct driver_count read = driver_read(&core->driver, &core->events[i]);

		result->events[i].enabled += model_time(core->model);
		result->events[i].running += read.time_running;
	}
	stats->pmis += own->pmis;
	stats->pebs_records += own->pebs_records;
	stats->pebs_bytes += own->pebs_bytes;
	stats->drains += own->drains;
	stats->msr_reads += own->msr_reads;
	stats->msr_writes += own->msr_writes;
	stats->lost += own->lost;
	core_free(core);
	free(sampler);
}

size_t sampler_plan(struct sampler *sampler, struct engine_stretch *stretches, size_t room)
{
	struct engine_stretch *last = &sampler->last_stretch;
	size_t count;

	for (count = 0; count < room; count++, sampler->planned++) {
		uint64_t period = cadence_period(&sampler->cadences[0], sampler->planned);
		uint64_t length;

		if (!period)
			break;
		last->to += period;
		length = stretch_length(sampler->sampling, period, last->to);
		if (last->to - last->from > length)
			last->from = last->to - length;
		stretches[count] = *last;
	}
	return count;
}
