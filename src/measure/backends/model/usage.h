/*
 * Software events beside the model. All but migrations come from getrusage(), which works where
 * perf_event_open() is denied.
 */
#ifndef SKIDLESS_MEASURE_BACKENDS_MODEL_USAGE_H
#define SKIDLESS_MEASURE_BACKENDS_MODEL_USAGE_H

#include "measure/backends/backend.h"

/* Returns 0, or -1 and why an event that needs no PMU cannot be counted as the request asks. */
int usage_check(const struct measurement *measurement, struct error *error);

/* As measure_run(). If all events are of this kind, the program runs natively. */
int usage_count(const struct measurement *measurement, struct measure_result *result,
		struct error *error);

#endif
