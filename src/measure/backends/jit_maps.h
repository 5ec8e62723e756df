/*
 * A JIT in a container writes /tmp/perf-PID.map in its own /tmp, and with the pid that it has
 * there. Readers look in ours, for the pid of the recording, so it is copied there at the end. So
 * is a jit-PID.dump that only the container can reach.
 */
#ifndef SKIDLESS_MEASURE_BACKENDS_JIT_MAPS_H
#define SKIDLESS_MEASURE_BACKENDS_JIT_MAPS_H

#include "base/memory.h"
#include "perfdata/writer.h"

struct jit_map {
	pid_t pid, inner_pid;
	bool is_dump;
	int fd; /* the dump, or the /tmp that has the map; it outlasts the container */
};

/* Zero is empty. */
struct jit_maps {
	VECTOR(struct jit_map) maps;
	char dump[32]; /* the path that was last given out */
};

/*
 * Takes note of a new @mapping of @fd, which may be -1. If it is such a dump, @mapping is changed
 * to name the copy, until the next call.
 */
void jit_maps_note(struct jit_maps *jits, pid_t pid, struct mapping *mapping, int fd);
/* Makes the copies, and empties @jits. */
void jit_maps_finish(struct jit_maps *jits);

#endif
