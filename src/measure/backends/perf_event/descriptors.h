/* The events of a setup, open on threads and CPUs. */
#ifndef SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_DESCRIPTORS_H
#define SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_DESCRIPTORS_H

#include <errno.h>
#include <sys/types.h>

#include "measure/backends/perf_event/setup.h"

#define HOST_ANY_CPU (-1)

struct host_descriptor {
	int fd, cpu;
	pid_t tid;
	size_t event; /* in the setup */
};

/* Zero is empty. */
struct host_descriptors {
	struct host_descriptor *items;
	size_t count, capacity;
};

struct host_reading {
	uint64_t count, enabled, running;
	uint64_t lost; /* records, if the kernel tells */
};

/* An event that counts nothing, and needs the least permission. */
static inline struct perf_event_attr host_idle_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

/* The system call. */
int host_open_attr(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader);

static inline bool host_is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

/* How many descriptors a recording takes for each thread, over all CPUs. */
size_t host_descriptors_per_thread(const struct host_setup *setup);
/* Whether that many more could be opened now. */
bool host_has_descriptors(size_t wanted);

/* Adds those that @cpu can have. A thread that has gone adds none. Returns 0 or -1. */
int host_open(struct host_descriptors *descriptors, const struct host_setup *setup, pid_t tid,
	      int cpu, struct error *error);
void host_close(struct host_descriptors *descriptors);

/* With their copies in new threads and processes. */
void host_enable(const struct host_descriptors *descriptors, const struct host_setup *setup);
void host_disable(const struct host_descriptors *descriptors);

/* All 0 for an event that reads its group, or a pinned one that has lost its counter. */
struct host_reading host_read_event(const struct host_descriptor *descriptor,
				    const struct host_setup *setup);
/* The ID by which records refer to it. */
uint64_t host_event_id(const struct host_descriptor *descriptor);

#endif
