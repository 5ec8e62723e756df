/*
 * Periods, and how they change from one batch of samples to the next.
 *
 * To keep a frequency, the period follows the event's average rate over the batch, so PEBS can go
 * on reloading the counter and filling its buffer. Batches start at one sample and double. They
 * start again when the rate jumps, as long as that keeps interrupts rare on the whole.
 */
#include "driver/internal.h"

#define MAX_BATCH	      64
#define MIN_SAMPLES_PER_BATCH 40  /* on average, before a batch may shrink to 1 */
#define JUMP		      2	  /* a change of the rate by this factor shrinks it */
#define FIRST_TICKS_PER_EVENT 256 /* a guess that is too high costs only a sample or two */
#define MAX_LAG		      (16 * MAX_BATCH) /* intervals that are made up for */
#define HORIZON		      (8L * MAX_BATCH) /* intervals over which that is spread */

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	value = value < most ? value : most;
	return value > least ? value : least;
}

/* About a * b / c, without the library that 128-bit division needs. */
static uint64_t scale(uint64_t a, uint64_t b, uint64_t c)
{
	uint64_t product;

	for (; __builtin_mul_overflow(a, b, &product); c >>= 1)
		a >>= 1;
	return c ? product / c : product;
}

static uint64_t clamp_period(const struct driver *driver, const struct driver_event *event,
			     uint64_t period)
{
	const struct event_spec *spec = &event->request.spec;

	return clamp(period, demand_min_period(driver->cpu, spec),
		     demand_max_period(driver->cpu, spec));
}

void period_init(const struct driver *driver, struct driver_event *event)
{
	const struct driver_request *request = &event->request;
	struct frequency *frequency = &event->frequency;

	/* An event that only counts interrupts too, as its counter would otherwise wrap unseen. */
	event->period =
		request->period ? request->period : demand_max_period(driver->cpu, &request->spec);
	event->batch_left = request->batch;
	if (request->frequency) {
		frequency->interval = clamp(driver->config.tsc_per_second / request->frequency, 1,
					    UINT32_MAX * 16ULL);
		event->batch_left = frequency->batch = 1;
		event->period =
			clamp_period(driver, event, frequency->interval / FIRST_TICKS_PER_EVENT);
	}
	event->armed = request->first_period ? request->first_period : event->period;
}

uint64_t period_finish(struct driver_event *event)
{
	uint64_t finished = event->armed;

	event->finished += finished;
	event->armed = event->period;
	event->batch_left -= event->batch_left > 0;
	return finished;
}

void period_lose(struct driver *driver, struct driver_event *event)
{
	period_finish(event);
	if (event->request.frequency)
		event->sampled_at = running_time_at(driver, event, read_msr(driver, MSR_TSC));
	event->lost += event_samples(event);
	driver->stats.lost += event_samples(event);
}

/*
 * The time to allow each sample of the next batch, so that the samples get back on schedule. A fall
 * in the rate costs far more samples than a rise gains, so a large lag must be made up quickly.
 */
static uint64_t next_interval(struct frequency *frequency, uint64_t took)
{
	int64_t interval = (int64_t)frequency->interval;
	int64_t most = MAX_LAG * interval;
	int64_t lag = frequency->lag + (int64_t)took - frequency->batch * interval;
	int64_t horizon = HORIZON * interval;

	lag = lag < most ? lag : most;
	frequency->lag = lag = lag > -most ? lag : -most;
	return scale(interval, horizon, horizon + (lag > -horizon / 3 ? lag : -horizon / 3));
}

static uint64_t follow_rate(struct driver_event *event)
{
	struct frequency *frequency = &event->frequency;
	uint64_t took = event->sampled_at - frequency->began;
	uint64_t period =
		scale(event->finished - frequency->counted, next_interval(frequency, took), took);
	bool jumped = period / JUMP > event->period || period < event->period / JUMP;

	frequency->began = event->sampled_at;
	frequency->counted = event->finished;
	frequency->batches++;
	if (jumped && frequency->batches * MIN_SAMPLES_PER_BATCH < event->samples)
		frequency->batch = 1;
	else
		frequency->batch = clamp(2ULL * frequency->batch, 1, MAX_BATCH);
	return period | 1; /* an odd period is less likely to alias with a loop */
}

void period_renew(struct driver *driver, struct driver_event *event)
{
	if (event->batch_left)
		return;
	if (event->request.frequency) {
		event->period = clamp_period(driver, event, follow_rate(event));
		event->batch_left = event->frequency.batch;
	} else if (event->request.batch) {
		event->period =
			clamp_period(driver, event,
				     driver->config.hooks->next_period(driver->config.user, event));
		event->batch_left = event->request.batch;
	}
}

/*
 * The hardware reloads the counter at a batch's last sample, so the old period lasts one sample
 * longer.
 */
uint64_t driver_period_of(const struct driver_event *event, uint64_t sample)
{
	uint64_t ahead = sample - event->samples - event->lost;

	if (!ahead)
		return event->armed;
	return !event->batch_left || ahead <= event->batch_left ? event->period : 0;
}
