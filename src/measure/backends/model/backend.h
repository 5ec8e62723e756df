/* The back end that runs a program in the engine, and feeds what it does to the software PMU. */
#ifndef SKIDLESS_MEASURE_BACKENDS_MODEL_BACKEND_H
#define SKIDLESS_MEASURE_BACKENDS_MODEL_BACKEND_H

#include "measure/backends/backend.h"

extern const struct backend model_backend;

/* As measure_run(). The first counts only @events, all of which need a PMU. */
int model_backend_count(const struct measurement *measurement, const struct event_list *events,
			struct measure_result *result, struct error *error);
int model_backend_sample(const struct measurement *measurement, struct measure_result *result,
			 struct error *error);

/* Returns 0, or -1 and why an event that needs no PMU cannot be counted as the request asks. */
int usage_check(const struct measurement *measurement, struct error *error);
/* As measure_run(), with such events too. If there are no others, the program runs natively. */
int usage_count(const struct measurement *measurement, struct measure_result *result,
		struct error *error);

#endif
