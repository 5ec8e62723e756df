/*
 * Estimates how long a window's work would have taken natively. Windows last a fixed time, so code
 * that the cache slows more than other code would get less than its share of the samples.
 */
#ifndef SKIDLESS_ENGINE_WINDOWS_SLOWDOWN_H
#define SKIDLESS_ENGINE_WINDOWS_SLOWDOWN_H

#include <stddef.h>

#include "engine/runtime/window_clock.h"
#include "trace/trace.h"

/* Of generated code that traces everything, which swamps the differences between programs. */
#define TRACE_SLOWDOWN 3.0

/* What the traced parts of a window show of its code. Starts zeroed. */
struct code_survey {
	struct trace_counts counts;
	unsigned nr_paths; /* different ones, as far as @seen tells them apart */
	uint64_t seen[256];
};

void code_survey_add(struct code_survey *survey, const struct trace_step *steps, size_t count);

/* In nanoseconds, as @tick is. The window's progress is in events of the kinds @budgeted. */
double native_time(const struct window_clock *clock, double tick, const struct code_survey *survey,
		   unsigned budgeted);

#endif
