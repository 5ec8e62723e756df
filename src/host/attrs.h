/* The perf_event_attr of one event. */
#ifndef SKIDLESS_HOST_ATTRS_H
#define SKIDLESS_HOST_ATTRS_H

#include "host/setup.h"

/* Returns 0, or -1 and what the PMU lacks, as far as sysfs tells. */
int attrs_fill(struct host_event *opened, const struct host_request *request,
	       const struct event_list *list, struct error *error);

/* For an event of ours, of that @type and @config, that only counts and is otherwise like @other.
 */
struct perf_event_attr attrs_companion(const struct perf_event_attr *other, uint32_t type,
				       uint64_t config);

void attrs_exclude_kernel(struct perf_event_attr *attr);

/* Has @attr tell of mappings, names, forks and exits. */
void attrs_track(struct perf_event_attr *attr);

#endif
