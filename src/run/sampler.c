/* The sampling of one thread: its PMU, its periods, and which stretches of it must be traced. */
#include "run/sampler.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_FILE_BYTES	 100000000
#define SAMPLE_BYTES	 64 /* in the file, roughly, without branches */
#define MIN_BATCH	 64 /* samples */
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
	if (options->period && options->period < MIN_PACED_PERIOD + stretch_length(sampling, 0, 1))
		return 0;
	return kinds;
}

static uint64_t complete_filter(uint64_t filter)
{
	if (!filter)
		return 0;
	return filter | BRANCH_USER | (branch_filter_classes(filter) ? 0 : BRANCH_ANY);
}

/* The smallest event that counts every logged branch gives each the same chance to be seen. */
const char *run_record_default_event(uint64_t branch_filter)
{
	static const struct {
		unsigned classes;
		const char *event;
	} choices[] = {
		{ 0, "instructions:upp" },
		{ LBR_KEEP_CONDITIONAL, "br_inst_retired.cond_taken:upp" },
		{ LBR_KEEP_RETURN, "br_inst_retired.near_return:upp" },
		{ LBR_KEEP_INDIRECT_JUMP | LBR_KEEP_INDIRECT_CALL, "br_inst_retired.indirect:upp" },
		{ LBR_KEEP_CALL | LBR_KEEP_INDIRECT_CALL, "br_inst_retired.near_call:upp" },
	};
	unsigned classes = branch_filter_classes(complete_filter(branch_filter)) & ~LBR_KEEP_OTHER;

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (!(classes & ~choices[i].classes))
			return choices[i].event;
	return "br_inst_retired.near_taken:upp";
}

static struct driver_request request_for(const struct sampling *sampling, size_t index)
{
	const struct event *event = &sampling->options->events->items[index];

	return (struct driver_request){
		.config = event->spec.config,
		.period = sampling->paces[index].mean,
		.precise = event->spec.precise,
		.branch_filter = sampling->branch_filter,
	};
}

static void write_sample(const struct sampler *sampler, const struct driver_sample *sample,
			 uint64_t period)
{
	static const uint8_t perf_types[1 << 4] = {
		[LBR_CONDITIONAL] = PERF_BR_COND, [LBR_INDIRECT_JUMP] = PERF_BR_IND,
		[LBR_JUMP] = PERF_BR_UNCOND,	  [LBR_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[LBR_CALL] = PERF_BR_CALL,	  [LBR_RETURN] = PERF_BR_RET,
	};
	struct perf_branch_entry branches[LBR_MAX_DEPTH];
	const struct perfdata_sample out = {
		.stamp = { sampler->pid, sampler->tid, sample->tsc },
		.event = sample->event,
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
	struct sampled_event *event = &sampler->events[sample->event];
	struct pace *pace = &sampler->sampling->paces[sample->event];
	struct perfdata_writer *writer = sampler->sampling->writer;
	/* The first period was cut short at random, but its sample stands for a whole one. */
	uint64_t period = event->samples++ ? sample->period : event->cadence.periods[0];

	period = pace_admit(pace, period);
	if (!period || perfdata_failed(writer))
		return;
	write_sample(sampler, sample, period);
	if (pace_is_outgrown(pace, perfdata_samples(writer, sample->event))) {
		perfdata_thin(writer, sample->event);
		pace->mean *= 2;
	}
}

static void change_periods(void *user)
{
	struct sampler *sampler = user;

	for (size_t i = 0; i < sampler->sampling->options->events->count; i++) {
		struct sampled_event *event = &sampler->events[i];

		if (cadence_advance(&event->cadence, event->samples))
			driver_set_period(&sampler->core->driver, i, event->cadence.periods[0]);
	}
}

static struct core *new_core(const struct sampling *sampling, struct sampler *sampler)
{
	return core_new(&(struct core_config){
		.cpu = sampling->options->cpu,
		.no_lbr_mispredict = !predicts(sampling),
		.sample = take_sample,
		.interrupted = change_periods,
		.user = sampler,
	});
}

/* Offers the events to a PMU that will never run. */
static int check_events(const struct sampling *sampling, struct error *error)
{
	const struct event_list *events = sampling->options->events;
	struct core *core = new_core(sampling, NULL);
	int result = 0;

	for (size_t i = 0; i < events->count && !result; i++) {
		struct driver_request request = request_for(sampling, i);
		enum driver_status status = driver_add(&core->driver, &request);

		if (status != DRIVER_OK)
			result = events_explain(&events->items[i], sampling->options->cpu, status,
						error);
	}
	core_free(core);
	return result;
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
		pace_init(&sampling->paces[i], options->period, MAX_FILE_BYTES / bytes / count, i);
	return check_events(sampling, error);
}

static void add_event(struct sampler *sampler, size_t index)
{
	struct sampling *sampling = sampler->sampling;
	struct cadence *cadence = &sampler->events[index].cadence;
	struct driver_request request = request_for(sampling, index);
	bool distributed = request.precise == PRECISE_DISTRIBUTION;
	enum driver_status status;

	cadence_init(cadence, &sampling->paces[index],
		     distributed ? sampling->options->cpu->distribution_min_period : 1);
	request.first_period = cadence->first;
	request.period = cadence->periods[0];
	status = driver_add(&sampler->core->driver, &request);
	assert(status == DRIVER_OK);
}

struct sampler *sampler_new(struct sampling *sampling)
{
	size_t count = sampling->options->events->count;
	struct sampler *sampler =
		memory_new(1, sizeof(*sampler) + count * sizeof(*sampler->events));

	sampler->sampling = sampling;
	sampler->core = new_core(sampling, sampler);
	for (size_t i = 0; i < count; i++)
		add_event(sampler, i);
	driver_start(&sampler->core->driver);

	/* A period can change only at an interrupt, so a batch is a whole number of them. */
	for (size_t i = 0; i < count; i++)
		sampler->events[i].cadence.batch_size =
			roundup(MIN_BATCH, driver_samples_per_pmi(&sampler->core->driver, i));
	return sampler;
}

void sampler_finish(struct sampler *sampler, struct driver_stats *stats)
{
	const struct driver_stats *own = &sampler->core->driver.stats;

	driver_stop(&sampler->core->driver);
	stats->pmis += own->pmis;
	stats->pebs_records += own->pebs_records;
	stats->pebs_bytes += own->pebs_bytes;
	stats->drains += own->drains;
	stats->msr_reads += own->msr_reads;
	stats->msr_writes += own->msr_writes;
	stats->lost += own->lost;
	core_free(sampler->core);
	free(sampler);
}

size_t sampler_plan(struct sampler *sampler, struct engine_stretch *stretches, size_t room)
{
	struct engine_stretch *last = &sampler->last_stretch;
	size_t count;

	for (count = 0; count < room; count++, sampler->planned++) {
		uint64_t period = cadence_period(&sampler->events[0].cadence, sampler->planned);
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
