/* Runs a batch of the trace: its memrefs through the caches, and its paths past a predictor. */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/branch/coarse_predictor.h"
#include "model/timing/accounting.h"

#define SNOOPS (ACCESS_SNOOP_HIT | ACCESS_SNOOP_HITM)
/* No instruction goes through more memory than this, or than twice what the machine has. */
#define LONGEST_RANGE (1ULL << 34)

struct processor {
	struct hierarchy core;
	struct latency_accounting accounting;
	struct coarse_predictor coarse_predictor;
	struct simulated_batch simulated;
	uint64_t longest_range; /* in bytes */
};

static inline void make_room(struct processor *processor)
{
	if (processor->core.nr_requests > MAX_REQUESTS - 2)
		accounting_settle(&processor->accounting, &processor->core);
}

/* With the same tag. */
static inline uint64_t next_line(uint64_t access)
{
	return (access & ~TRACE_ADDRESS_MASK) |
	       (((access | (LINE_BYTES - 1)) + 1) & TRACE_ADDRESS_MASK);
}

static void run_range(struct processor *processor, struct outer_request range, uint64_t size)
{
	uint64_t start = range.access & TRACE_ADDRESS_MASK;
	uint64_t end = start + MIN(size, TRACE_ADDRESS_MASK - start);

	if (start == end) {
		accounting_settle(&processor->accounting, &processor->core);
		accounting_add_empty(&processor->accounting, &range);
		return;
	}
	for (uint64_t line = start / LINE_BYTES; line <= (end - 1) / LINE_BYTES; line++) {
		make_room(processor);
		l1_access(&processor->core, range.access, range.memref);
		range.access = next_line(range.access);
	}
}

/* Returns how many memrefs it took. */
static size_t run_slowly(struct processor *processor, const uint64_t *memrefs, size_t index,
			 size_t nr_memrefs)
{
	uint64_t access = memrefs[index];

	if (access >> TRACE_TAG_SHIFT & TAG_RANGE) {
		uint64_t size = index + 1 < nr_memrefs ? memrefs[index + 1] : UINT64_MAX;

		if (size > processor->longest_range) {
			processor->simulated.is_malformed = true;
			return 1;
		}
		run_range(processor, (struct outer_request){ access, index, 0 }, size);
		return 2;
	}
	make_room(processor);
	l1_access(&processor->core, access, index);
	if (access_is_split(access))
		l1_access(&processor->core, next_line(access), index);
	return 1;
}

/* Returns the loads and stores among them, plain or not. */
static struct plain_accesses run_memrefs(struct processor *processor, const uint64_t *memrefs,
					 size_t nr_memrefs)
{
	struct plain_accesses all = { 0 };
	struct block block;
	size_t next;

	processor->accounting.outcomes.count = 0;
	for (block.first = 0; block.first < nr_memrefs; block.first += next) {
		block.memrefs = memrefs + block.first;
		block.count = MIN(nr_memrefs - block.first, MAX_PROBES);
		block_prepare(&block, &all);
		for (next = 0; (next = l1_run(&processor->core, &block, next)) < block.count;)
			next += run_slowly(processor, memrefs, block.first + next, nr_memrefs);
	}
	accounting_settle(&processor->accounting, &processor->core);
	return all;
}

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

	simulated->accesses = run_memrefs(processor, batch->memrefs, batch->nr_memrefs);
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
		coarse_predictor_run(&processor->coarse_predictor, simulated);
	if (batch->counts)
		simulated->whole.counts = *batch->counts;
	else
		paths_sum(batch->steps, batch->count, &simulated->whole.counts);
}

/* The paths go first, while their reader has left them in the host's L1. */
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
	struct processor *processor = lazy_new(sizeof(*processor));

	hierarchy_init(&processor->core, system);
	accounting_init(&processor->accounting, &system->geometry);
	processor->longest_range =
		MAX(LONGEST_RANGE, 2ULL * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
	processor->simulated.plain_latency = processor->accounting.plain_latency;
	processor->simulated.mispredict_penalty = timing ? timing->mispredict_penalty : 0;
	return processor;
}

void processor_free(struct processor *processor)
{
	hierarchy_release(&processor->core);
	free(processor->accounting.outcomes.items);
	lazy_free(processor, sizeof(*processor));
}
