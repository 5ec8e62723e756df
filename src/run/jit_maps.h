/*
 * A JIT in a container writes /tmp/perf-PID.map in its own /tmp, and with the pid that it has
 * there. Readers look in ours, for the pid of the recording, so it is copied there at the end.
 */
#ifndef SKIDLESS_RUN_JIT_MAPS_H
#define SKIDLESS_RUN_JIT_MAPS_H

#include "base/memory.h"
#include "engine/engine.h"

struct jit_map {
	pid_t pid, inner_pid;
	int folder; /* its /tmp, which this keeps after the container has gone */
};

/* Zero is empty. */
struct jit_maps {
	VECTOR(struct jit_map) maps;
};

/* Takes note of a process whose new @mapping may hold generated code. */
void jit_maps_note(struct jit_maps *jits, pid_t pid, const struct engine_mapping *mapping);
/* Makes the copies, and empties @jits. */
void jit_maps_finish(struct jit_maps *jits);

#endif
