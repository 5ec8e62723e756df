#include "run/hardware/tally.h"

#include <sys/param.h>

/* An event's descriptors are for different CPUs or types of core, which share the thread's time. */
void tally_add(struct stat_count *counts, const struct host_setup *setup,
	       const struct host_descriptor *descriptors, size_t count)
{
	uint64_t enabled[RUN_MAX_EVENTS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		size_t index = setup->events.items[descriptors[i].event].index;
		struct host_reading reading = host_read_event(&descriptors[i], setup);

		if (index == HOST_OUR_EVENT)
			continue;
		counts[index].count += reading.count;
		counts[index].running += reading.running;
		counts[index].enabled += MAX(reading.enabled, enabled[index]) - enabled[index];
		enabled[index] = MAX(reading.enabled, enabled[index]);
	}
}

static bool is_on_some_cores(const struct host_setup *setup, size_t index)
{
	size_t nr_pmus = 0;

	for (size_t i = 0; i < setup->events.count; i++)
		nr_pmus += setup->events.items[i].index == index && setup->events.items[i].pmu;
	return nr_pmus && nr_pmus < setup->host->nr_pmus;
}

void tally_scale(struct stat_count *counts, const struct host_setup *setup, size_t nr_events)
{
	for (size_t i = 0; i < nr_events; i++) {
		/* One that was never enabled, as in a set-user-ID program, is absent and not 0. */
		counts[i].enabled = MAX(MAX(counts[i].enabled, counts[i].running), 1);
		counts[i].is_partial = is_on_some_cores(setup, i);
		if (!counts[i].is_partial)
			counts[i] = stat_count_scaled(counts[i]);
	}
}
