/* Runs a batch of the trace: its memrefs through the caches, and its paths through a predictor. */
#include "model/timing/processor.h"

#include <assert.h>
#include <stdlib.h>

#include "model/branch/predictor.h"
#include "model/timing/accounting.h"

#define SNOOPS (ACCESS_SNOOP_HIT | ACCESS_SNOOP_HITM)

struct processor {
	struct hierarchy *caches;
	struct latency_accounting accounting;
	struct coarse_predictor predictor;
	struct simulated_batch simulated;
};

static bool is_contended(const struct step_range *range)
{
	for (size_t i = 0; i < range->nr_outcomes; i++) {
		unsigned facts = range->outcomes[i].facts;

		if (facts & ACCESS_SNOOP_HITM || (facts & SNOOPS && facts & ACCESS_FOR_OWNERSHIP))
			return true;
	}
	return false;
}

static void run_accesses(struct processor *processor, struct simulated_batch *simulated)
{
	const struct trace_batch *batch = &simulated->batch;

	processor->accounting.outcomes.count = 0;
	simulated->is_malformed |= !hierarchy_run(processor->caches, batch->memrefs,
						  batch->nr_memrefs, &simulated->accesses);
	accounting_sum(&processor->accounting, &simulated->whole);
	simulated->outcomes = processor->accounting.outcomes.items;
	simulated->nr_outcomes = processor->accounting.outcomes.count;
	simulated->whole.to =
		(struct batch_position){ batch->count, batch->nr_memrefs, simulated->nr_outcomes };
	simulated->contended = is_contended(&simulated->whole);
}

static void run_paths(struct processor *processor, struct simulated_batch *simulated)
{
	const struct trace_batch *batch = &simulated->batch;

	if (simulated->mispredict_penalty)
		coarse_predictor_run(&processor->predictor, batch->steps, batch->count,
				     simulated->mispredicted);
	if (batch->counts)
		simulated->whole.counts = *batch->counts;
	else
		paths_sum(batch->steps, batch->count, &simulated->whole.counts);
}

/* The paths go first, while they are still in the host's L1. */
const struct simulated_batch *processor_run(struct processor *processor,
					    const struct trace_batch *batch)
{
	struct simulated_batch *simulated = &processor->simulated;

	assert(batch->count <= TRACE_MAX_BATCH);
	simulated->batch = *batch;
	run_paths(processor, simulated);
	run_accesses(processor, simulated);
	simulated->whole.stall += simulated_penalty(simulated, 0, batch->count);
	return simulated;
}

struct processor *processor_new(struct memory_system *system, const struct timing *timing)
{
	struct processor *processor = memory_new(1, sizeof(*processor));

	processor->caches = hierarchy_new(system, accounting_add, &processor->accounting);
	accounting_init(&processor->accounting, memory_system_geometry(system));
	processor->simulated.plain_latency = processor->accounting.plain_latency;
	processor->simulated.mispredict_penalty = timing ? timing->mispredict_penalty : 0;
	return processor;
}

void processor_free(struct processor *processor)
{
	hierarchy_free(processor->caches);
	free(processor->accounting.outcomes.items);
	free(processor);
}
