/* The processes and threads of a recording, through time. */
#ifndef SKIDLESS_PERFDATA_READ_MACHINE_H
#define SKIDLESS_PERFDATA_READ_MACHINE_H

#include "perfdata/read/description.h"

struct recorded_machine;

struct recorded_machine *machine_new(struct file_description *description);
void machine_free(struct recorded_machine *machine);

/* Takes an MMAP, MMAP2, COMM or FORK, in any order. Leaves an overrun if it makes no sense. */
void machine_note(struct recorded_machine *machine, const struct perf_event_header *record,
		  struct cursor *body, uint64_t moment);
/* Call it once, after the last of them and before any question. */
void machine_finish(struct recorded_machine *machine);

struct recorded_space *machine_kernel(const struct recorded_machine *machine);
/* Both return NULL if the recording does not say. */
struct recorded_space *machine_space(const struct recorded_machine *machine, uint32_t pid,
				     uint64_t moment);
const char *machine_thread_name(const struct recorded_machine *machine, uint32_t tid,
				uint64_t moment);

/* Moments between which nothing changes. @until is excluded. */
struct stable_time {
	uint64_t since, until;
};

struct stable_time machine_stable_time(const struct recorded_machine *machine, uint64_t moment);

#endif
