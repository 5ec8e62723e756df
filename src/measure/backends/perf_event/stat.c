/* Counts a program's events in the kernel. */
#include <stdlib.h>

#include "measure/backends/perf_event/hardware.h"
#include "measure/backends/perf_event/threads.h"
#include "measure/backends/perf_event/totals.h"

static int count_together(const struct host_setup *setup, struct native *native,
			  struct stat_result *result, struct error *error)
{
	struct host_descriptors descriptors = { 0 };
	int failed = host_open(&descriptors, setup, native->pid, HOST_ANY_CPU, error);

	if (failed) {
		native_abandon(native);
	} else {
		native_start(native);
		failed = native_finish(native, &result->engine, error);
		totals_add(result->totals, setup, descriptors.items, descriptors.count);
	}
	host_close(&descriptors);
	return failed;
}

int hardware_stat(const struct stat_options *options, struct stat_result *result,
		  struct error *error)
{
	const struct host_setup *setup = &options->hardware->setup;
	size_t nr_events = options->events->count;
	struct native native;

	*result = (struct stat_result){ 0 };
	if (native_prepare(&native, options->argv, error))
		return -1;
	if ((options->per_thread ? threads_count : count_together)(setup, &native, result, error)) {
		stat_result_free(result);
		return -1;
	}
	totals_scale(result->totals, setup, nr_events);
	for (size_t i = 0; i < result->threads.count; i++)
		totals_scale(result->threads.items[i].counts, setup, nr_events);
	return 0;
}
