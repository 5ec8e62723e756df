#include "engine/windows/slowdown.h"

#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "trace/sum.h"

/* These are fitted to four of the tuning programs; see docs/windows.md. */
#define LOOKUP_TIME   4.0   /* nanoseconds that a call, a return or an indirect jump adds */
#define COLD_PATHS    600.0 /* so many double the time, as the CPU has yet to learn each */
#define FEW_PATHS     16.0  /* fewer are learnt before the warm-up is over */
#define OVERLAP	      0.8   /* the causes are not independent, so their product is too large */
#define MOST_SLOWDOWN (2 * TRACE_SLOWDOWN)

#define LEAST_TYPICAL_SHARE 8
#define LEAST_TIME	    2e4 /* nanoseconds; less says nothing about a rate */

void code_survey_add(struct code_survey *survey, const struct trace_step *steps, size_t count)
{
	struct path_sum sum = { 0 };

	for (size_t i = 0; i < count; i++) {
		uint64_t hash = hash_64(steps[i].path->start, 32);
		uint64_t *word = &survey->seen[hash / 64 % ARRAY_SIZE(survey->seen)];

		survey->nr_paths += !(*word >> hash % 64 & 1);
		*word |= 1ULL << hash % 64;
		path_sum_add(&sum, steps[i].path);
	}
	path_sum_flush(sum, &survey->counts);
}

/* How long the window's work would have taken at the speed of its typical part. */
static double typical_time(const struct window_clock *clock)
{
	const struct interval *worked = &clock->worked, *typical = &clock->typical;

	if (typical->progress <= worked->progress / LEAST_TYPICAL_SHARE)
		return (double)worked->time;
	return fmin((double)worked->time,
		    (double)typical->time * (double)worked->progress / (double)typical->progress);
}

static double lookups_per_event(const struct code_survey *survey, unsigned budgeted)
{
	uint64_t lookups = 0, events = 1;

	for (unsigned kind = 0; kind < TRACE_NR_KINDS; kind++) {
		lookups += kind >= TRACE_INDIRECT_JUMP ? survey->counts.of[kind] : 0;
		events += budgeted & TRACE_BIT(kind) ? survey->counts.of[kind] : 0;
	}
	return (double)lookups / (double)events;
}

double native_time(const struct window_clock *clock, double tick, const struct code_survey *survey,
		   unsigned budgeted)
{
	double worked = fmax((double)clock->worked.time * tick, LEAST_TIME);
	double typical = fmax(typical_time(clock) * tick, LEAST_TIME);
	double lookups = lookups_per_event(survey, budgeted) * (double)clock->worked.progress;
	/*
	 * Code that sped up after its start is still speeding up. A small loop is not: its start
	 * was slow for our own page faults, above all in the first window of a process.
	 */
	double slowdown = 1 + (worked / typical - 1) * fmin(survey->nr_paths / FEW_PATHS, 1);

	if (clock->traces_all)
		return typical / TRACE_SLOWDOWN;
	slowdown *= 1 + LOOKUP_TIME * lookups / typical;
	slowdown *= 1 + survey->nr_paths / COLD_PATHS;
	return typical / fmin(fmax(slowdown * OVERLAP, 1), MOST_SLOWDOWN);
}
