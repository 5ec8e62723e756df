/* What a recording needs besides the kernel's records: its header, and what was there before it. */
#ifndef SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_DESCRIBE_H
#define SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_DESCRIBE_H

#include "measure/backends/perf_event/descriptors.h"
#include "perfdata/capture.h"

/* Points into both. Release it with describe_free(). */
struct header *describe_header(const struct host_setup *setup,
			       const struct host_descriptors *descriptors,
			       char *const *command_line);
void describe_free(struct header *header);

/* Adds the records in @bytes, and frees them. */
void describe_add(struct capture *capture, struct bytes *bytes);
/* Adds the kernel's mapping, if an event samples there and its address is shown to us. */
void describe_kernel(struct capture *capture);
/* Adds the names and mappings of a process that is running. */
void describe_process(struct capture *capture, pid_t pid);

#endif
