/* Runs a batch of the trace: its words through the caches, and its paths past a predictor. */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/memory/clerk.h"
#include "model/memory/guesser.h"

#define SNOOPS (ACCESS_SNOOP_HIT | ACCESS_SNOOP_HITM)
/* No instruction goes through more memory than this, or than twice what the machine has. */
#define LONGEST_RANGE (1ULL << 34)

struct processor {
	struct hierarchy core;
	struct clerk clerk;
	struct guesser guesser;
	struct passage passage;
	uint64_t longest_range; /* in bytes */
};

static inline void make_room(struct processor *processor)
{
	if (processor->core.nr_requests > MAX_REQUESTS - 2)
		clerk_settle(&processor->clerk, &processor->core);
}

/* With the same tag. */
static inline uint64_t next_line(uint64_t access)
{
	return (access & ~TRACE_ADDRESS_MASK) |
	       (((access | (LINE_BYTES - 1)) + 1) & TRACE_ADDRESS_MASK);
}

static void run_range(struct processor *processor, struct request range, uint64_t size)
{
	uint64_t start = range.access & TRACE_ADDRESS_MASK;
	uint64_t end = start + MIN(size, TRACE_ADDRESS_MASK - start);

	if (start == end) {
		clerk_settle(&processor->clerk, &processor->core);
		clerk_add_empty(&processor->clerk, &range);
		return;
	}
	for (uint64_t line = start / LINE_BYTES; line <= (end - 1) / LINE_BYTES; line++) {
		make_room(processor);
		near_access(&processor->core, range.access, range.word);
		range.access = next_line(range.access);
	}
}

/* Returns how many words it took. */
static size_t run_slowly(struct processor *processor, const uint64_t *words, size_t index,
			 size_t nr_words)
{
	uint64_t access = words[index];

	if (access >> TRACE_TAG_SHIFT & TAG_RANGE) {
		uint64_t size = index + 1 < nr_words ? words[index + 1] : UINT64_MAX;

		if (size > processor->longest_range) {
			processor->passage.is_malformed = true;
			return 1;
		}
		run_range(processor, (struct request){ access, index, 0 }, size);
		return 2;
	}
	make_room(processor);
	near_access(&processor->core, access, index);
	if (access_is_split(access))
		near_access(&processor->core, next_line(access), index);
	return 1;
}

/* Returns the loads and stores among them, plain or not. */
static struct plain_accesses run_words(struct processor *processor, const uint64_t *words,
				       size_t nr_words)
{
	struct plain_accesses all = { 0 };
	struct block block;
	size_t next;

	processor->clerk.outcomes.count = 0;
	for (block.first = 0; block.first < nr_words; block.first += next) {
		block.words = words + block.first;
		block.count = MIN(nr_words - block.first, MAX_PROBES);
		block_prepare(&block, &all);
		for (next = 0; (next = near_run(&processor->core, &block, next)) < block.count;)
			next += run_slowly(processor, words, block.first + next, nr_words);
	}
	clerk_settle(&processor->clerk, &processor->core);
	return all;
}

static bool is_contended(const struct span *span)
{
	for (size_t i = 0; i < span->nr_outcomes; i++) {
		unsigned facts = span->outcomes[i].facts;

		if (facts & ACCESS_SNOOP_HITM || (facts & SNOOPS && facts & ACCESS_FOR_OWNERSHIP))
			return true;
	}
	return false;
}

static void run_accesses(struct processor *processor, struct passage *passage)
{
	const struct trace_batch *batch = &passage->batch;

	passage->accesses = run_words(processor, batch->words, batch->nr_words);
	clerk_tally(&processor->clerk, &passage->whole);
	passage->outcomes = processor->clerk.outcomes.items;
	passage->nr_outcomes = processor->clerk.outcomes.count;
	passage->whole.to = (struct place){ batch->count, batch->nr_words, passage->nr_outcomes };
	passage->contended = is_contended(&passage->whole);
}

static void run_paths(struct processor *processor, struct passage *passage)
{
	const struct trace_batch *batch = &passage->batch;

	if (passage->mispredict_penalty)
		guesser_run(&processor->guesser, passage);
	if (batch->counts)
		passage->whole.counts = *batch->counts;
	else
		paths_sum(batch->steps, batch->count, &passage->whole.counts);
}

/* The paths go first, while their reader has left them in the host's L1. */
const struct passage *processor_run(struct processor *processor, const struct trace_batch *batch)
{
	struct passage *passage = &processor->passage;

	assert(batch->count <= TRACE_MAX_BATCH);
	passage->batch = *batch;
	run_paths(processor, passage);
	run_accesses(processor, passage);
	passage->whole.stall += passage_penalty(passage, 0, batch->count);
	return passage;
}

struct processor *processor_new(struct memory_system *system, const struct timing *timing)
{
	struct processor *processor = lazy_new(sizeof(*processor));

	hierarchy_init(&processor->core, system);
	clerk_init(&processor->clerk, &system->geometry);
	processor->longest_range =
		MAX(LONGEST_RANGE, 2ULL * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
	processor->passage.plain_latency = processor->clerk.plain_latency;
	processor->passage.mispredict_penalty = timing ? timing->mispredict_penalty : 0;
	return processor;
}

void processor_free(struct processor *processor)
{
	hierarchy_release(&processor->core);
	free(processor->clerk.outcomes.items);
	lazy_free(processor, sizeof(*processor));
}
