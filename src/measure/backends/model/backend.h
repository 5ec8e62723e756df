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

#endif
