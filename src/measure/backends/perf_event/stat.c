/* Counts a program's events in the kernel. */
#include <stdlib.h>

#include "measure/backends/perf_event/hardware.h"
#include "measure/backends/perf_event/totals.h"

static int count_together(const struct host_setup *setup, struct native *native,
			  struct measure_result *result, struct error *error)
{
	struct host_descriptors descriptors = { 0 };
	int failed = host_open(&descriptors, setup, native->child.pid, HOST_ANY_CPU, error);

	if (failed) {
		native_abandon(native);
	} else {
		native_start(native);
		failed = backend_finish_native(native, result, error);
		totals_add(result->totals, setup, descriptors.items, descriptors.count);
	}
	host_close(&descriptors);
	return failed;
}

int hardware_count(const struct measurement *measurement, struct measure_result *result,
		   struct error *error)
{
	const struct measure_request *request = &measurement->request;
	const struct hardware *hardware = measurement->state;
	const struct host_setup *setup = &hardware->setup;
	size_t nr_events = measurement->events->count;
	struct native native;

	if (native_prepare(&native, request->argv, &hardware->files, error) ||
	    (request->per_thread ? hardware_count_threads : count_together)(setup, &native, result,
									    error))
		return -1;
	totals_scale(result->totals, setup, nr_events);
	for (size_t i = 0; i < result->threads.count; i++)
		totals_scale(result->threads.items[i].counts, setup, nr_events);
	return 0;
}
