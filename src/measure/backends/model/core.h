/* A thread's core: a processor of its own, in its process's memory system. */
#ifndef SKIDLESS_MEASURE_BACKENDS_MODEL_CORE_H
#define SKIDLESS_MEASURE_BACKENDS_MODEL_CORE_H

#include "engine/engine.h"
#include "events/events.h"
#include "model/timing/processor.h"

/* The parts of the model that a run needs besides PMUs. Each makes it slower. */
struct machine {
	const struct memory_geometry *geometry; /* or NULL */
	const struct timing *timing;		/* or NULL; it needs a geometry */
};

struct machine machine_for(const struct cpu *cpu, const struct memory_geometry *geometry,
			   const struct event_list *events);

/* It is empty on a machine without a geometry. */
struct core {
	struct memory_system *system;
	struct processor *processor;
};

/* @sibling is that of another thread of the process, or NULL. */
struct core core_take(const struct machine *machine, const struct core *sibling);
/* Runs a @batch of process @pid. One that makes no sense is noted as damage in @result. */
const struct simulated_batch *core_run(const struct core *core, const struct trace_batch *batch,
				       pid_t pid, struct engine_result *result);
void core_leave(struct core *core);
/* After an exec, nothing of the old program is in the caches. */
void core_renew(struct core *core, const struct machine *machine);

#endif
