/*
 * What runs a thread's instructions before its PMUs count them: caches, TLBs and a pipeline that
 * keeps time. docs/memory-model.md describes them.
 */
#ifndef SKIDLESS_MODEL_TIMING_PROCESSOR_H
#define SKIDLESS_MODEL_TIMING_PROCESSOR_H

#include "model/cache/hierarchy.h"
#include "model/timing/simulated.h"

struct processor;

/* Without @timing, it counts no cycles. */
struct processor *processor_new(struct memory_system *system, const struct timing *timing);
/* Its lines go back to L3. */
void processor_free(struct processor *processor);
/* The result points into @batch's arrays, and is valid until the next call. */
const struct simulated_batch *processor_run(struct processor *processor,
					    const struct trace_batch *batch);

#endif
