/*
 * What runs a thread's instructions before its PMUs count them: caches, TLBs and a pipeline that
 * keeps time. docs/memory-model.md describes them.
 */
#ifndef SKIDLESS_MODEL_TIMING_PROCESSOR_H
#define SKIDLESS_MODEL_TIMING_PROCESSOR_H

#include "arch/memory.h"
#include "model/timing/simulated.h"

struct memory_system; /* what the threads of a process share */
struct processor;     /* what each has to itself */

/* Why @geometry cannot be modelled, or NULL if it can. */
const char *memory_geometry_fault(const struct memory_geometry *geometry);

/* Copies @geometry. It lasts until it has been put and its last processor has been freed. */
struct memory_system *memory_system_new(const struct memory_geometry *geometry);
void memory_system_put(struct memory_system *system);

/* Without @timing, it counts no cycles. */
struct processor *processor_new(struct memory_system *system, const struct timing *timing);
/* Its lines go back to L3. */
void processor_free(struct processor *processor);
/* The result points into @batch's arrays, and is valid until the next call. */
const struct simulated_batch *processor_run(struct processor *processor,
					    const struct trace_batch *batch);

#endif
