/* The sampling of one thread: its PMU, its periods, and which stretches of it must be traced. */
#include "run/sampler.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define LONGEST_SPIN 1000 /* nanoseconds */

#define MAX_HELD      16384
#define EXCESS_MEMORY 32 /* windows */
#define MAX_EXCESS    0.1

static size_t index_of(const struct sampler *sampler, const struct driver_event *event)
{
	return event - sampler->core->events;
}

static void follow_calls_before(struct sampler *sampler, size_t step)
{
	while (sampler->next_call != sampler->end_of_calls && sampler->next_call->step < step)
		heap_follow(sampler->heap, sampler->next_call++);
}

void sampler_retire(struct sampler *sampler, const struct trace_batch *batch,
		    const struct passage *passage)
{
	if (batch->nr_returns) {
		sampler->next_call = batch->returns;
		sampler->end_of_calls = batch->returns + batch->nr_returns;
	}
	model_retire(sampler->core->model, passage);
	follow_calls_before(sampler, SIZE_MAX);
}

/* Returns @note, or NULL if the sample's address is in no block. */
static const struct heap_note *
find_block(struct sampler *sampler, const struct driver_sample *sample, struct heap_note *note)
{
	if (!sampler->sampling->options->addresses)
		return NULL;
	if (sampler->next_call != sampler->end_of_calls)
		follow_calls_before(sampler, model_step(sampler->core->model));
	return heap_find(sampler->heap, sample->access.address, note) ? note : NULL;
}

/* Writes it, unless it is thinned out. Its period is multiplied by @scale. */
static void admit(struct sampling *sampling, struct converted_sample *converted, double scale)
{
	unsigned index = converted->sample.event;
	struct pace *pace = &sampling->paces[index];
	uint64_t period = pace_admit(pace, converted->sample.period);

	if (!period || perfdata_failed(sampling->writer))
		return;
	converted->sample.period = scale == 1 ? period : (uint64_t)((double)period * scale);
	convert_write(sampling->writer, converted);
	if (pace_is_outgrown(pace, perfdata_samples(sampling->writer, index))) {
		perfdata_thin(sampling->writer, index);
		pace->mean *= 2;
	}
}

/*
 * The optimisers count samples and ignore periods. So all windows are brought to one scale, by
 * keeping a share of the samples of those that stand for less time.
 */
static void admit_held(struct sampler *sampler, double scale)
{
	struct sampling *sampling = sampler->sampling;

	for (size_t i = 0; i < sampler->held.count; i++) {
		struct converted_sample *converted = &sampler->held.items[i];
		struct pace *pace = &sampling->paces[converted->sample.event];

		if (pace->fixed || scale >= sampling->scale)
			admit(sampling, converted, scale);
		else if (pace_keeps_share(pace, scale / sampling->scale))
			admit(sampling, converted, sampling->scale);
	}
	sampler->held.count = 0;
}

void sampler_open_window(struct sampler *sampler, uint64_t time, double scale)
{
	sampler_wait_until(sampler, time);
	sampler->scale = scale;
	if (sampler->sampling->scale == 0)
		sampler->sampling->scale = scale;
}

/* The common scale doubles when windows often pass it. Until then, they get longer periods. */
static void follow_scale(struct sampling *sampling, double scale)
{
	sampling->excess +=
		(fmin(fmax(scale / sampling->scale - 1, 0), 1) - sampling->excess) / EXCESS_MEMORY;
	if (sampling->excess < MAX_EXCESS)
		return;
	sampling->excess = 0;
	sampling->scale *= 2;
	for (size_t i = 0; i < sampling->count; i++)
		if (!sampling->paces[i].fixed && request_samples(&sampling->requests[i]))
			perfdata_thin(sampling->writer, i);
}

void sampler_close_window(struct sampler *sampler, double scale)
{
	driver_flush(&sampler->core->driver);
	/* One that was cut short says little about the others. */
	follow_scale(sampler->sampling, fmin(scale, 2 * sampler->scale));
	admit_held(sampler, scale);
	free(sampler->held.items);
	sampler->held = (__typeof__(sampler->held)){ 0 };
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	struct sampler *sampler = user;
	struct converted_sample converted;
	struct heap_note note;

	converted.sample = (struct perfdata_sample){ .stamp = { sampler->pid, sampler->tid, 0 },
						     .event = index_of(sampler, sample->event),
						     .period = sample->period,
						     .cpu = sampler->cpu,
						     .block = find_block(sampler, sample, &note),
						     .series = sampler->number };
	/* The first period was cut short at random, but its sample stands for a whole one. */
	if (sample->event->samples == 1 && sample->event->request.batch)
		converted.sample.period = sample->event->request.period;
	convert_sample(sample, &converted);
	converted.sample.stamp.time = sampling_file_time(sampler->sampling, sample->tsc, true);
	if (sampler->scale == 0) {
		admit(sampler->sampling, &converted, 1);
		return;
	}
	VECTOR_PUSH(&sampler->held, converted);
	if (sampler->held.count == MAX_HELD)
		admit_held(sampler, sampler->scale);
}

static uint64_t next_period(void *user, const struct driver_event *event)
{
	struct sampler *sampler = user;

	return cadence_advance(&sampler->cadences[index_of(sampler, event)]);
}

static struct driver_request draw_request(struct sampler *sampler, size_t index)
{
	struct sampling *sampling = sampler->sampling;
	struct cadence *cadence = &sampler->cadences[index];
	struct driver_request request = sampling->requests[index];

	if (!request.period)
		return request;
	cadence_init(cadence, &sampling->paces[index],
		     demand_min_period(sampling->options->cpu, &request.spec));
	request.first_period = cadence->first;
	request.period = cadence->periods[0];
	return request;
}

struct sampler *sampler_new(struct sampling *sampling)
{
	size_t count = sampling->count;
	struct sampler *sampler =
		memory_new(1, sizeof(*sampler) + count * sizeof(*sampler->cadences));
	struct driver_request requests[RUN_MAX_EVENTS];
	struct error error;

	sampler->sampling = sampling;
	sampler->number = sampling->nr_samplers++;
	for (size_t i = 0; i < count; i++)
		requests[i] = draw_request(sampler, i);
	sampler->core = sampling_new_core(sampling,
					  (struct core_config){ .taps = sampling->options->taps,
								.sample = take_sample,
								.next_period = next_period,
								.user = sampler },
					  requests, &error);
	assert(sampler->core);
	driver_switch_in(&sampler->core->driver);
	return sampler;
}

/*
 * A frequency is per second of running time, so a thread that waits for others leaves the PMU. The
 * few nanoseconds that its own records take are not worth an empty LBR.
 */
void sampler_wait_until(struct sampler *sampler, uint64_t time)
{
	struct core *core = sampler->core;
	bool leaves = sampler->sampling->options->frequency &&
		      time > model_time(core->model) + LONGEST_SPIN;

	if (leaves)
		driver_switch_out(&core->driver);
	model_wait_until(core->model, time);
	if (leaves)
		driver_switch_in(&core->driver);
}

void sampler_finish(struct sampler *sampler, struct record_result *result)
{
	struct core *core = sampler->core;

	driver_switch_out(&core->driver);
	for (size_t i = 0; i < core->nr_events; i++) {
		struct driver_count read = driver_read(&core->driver, &core->events[i]);

		result->events[i].enabled += read.time_enabled;
		result->events[i].running += read.time_running;
	}
	core_free(core);
	free(sampler);
}

/* With several events, only the model can tell how far the next overflow is at least. */
static size_t plan_next_stop(struct sampler *sampler, struct engine_stretch *stretch)
{
	if (sampler->retired < sampler->last_stretch.to)
		return 0;
	sampler->last_stretch.to = sampler->retired + model_headroom(sampler->core->model);
	*stretch = sampler->last_stretch;
	return 1;
}

/* Or 0 if that is not settled yet. */
static uint64_t period_of(const struct sampler *sampler, uint64_t sample)
{
	const struct driver_event *event = sampler->core->events;

	return event->request.frequency ? driver_period_of(event, sample)
					: cadence_period(sampler->cadences, sample);
}

/* The engine traces a little past a stretch, and so past the plan's end if periods are short. */
static void catch_up(struct sampler *sampler)
{
	const struct driver_event *event = sampler->core->events;

	if (sampler->planned >= event->samples + event->lost)
		return;
	sampler->planned = event->samples + event->lost;
	sampler->last_stretch.to = event->finished;
}

size_t sampler_plan(struct sampler *sampler, struct engine_stretch *stretches, size_t room)
{
	struct engine_stretch *last = &sampler->last_stretch;
	size_t count;

	if (sampler->sampling->coverage == COVER_ALL_WITH_STOPS)
		return plan_next_stop(sampler, stretches);
	catch_up(sampler);
	for (count = 0; count < room; count++, sampler->planned++) {
		uint64_t period = period_of(sampler, sampler->planned);
		uint64_t length;

		if (!period)
			break;
		last->to += period;
		length = sampling_stretch_length(sampler->sampling, period, last->to);
		if (last->to - last->from > length)
			last->from = last->to - length;
		stretches[count] = *last;
	}
	return count;
}
