/* Counts each thread by itself. The kernel adds inherited counts up, so we trace the program. */
#ifndef SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_THREADS_H
#define SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_THREADS_H

#include "host/setup.h"
#include "measure/backends/backend.h"

/* Starts the prepared @native and waits for its end. Leaves the counts unscaled. Returns 0 or -1.
 */
int threads_count(const struct host_setup *setup, struct native *native,
		  struct measure_result *result, struct error *error);

#endif
