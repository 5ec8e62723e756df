/* Runs a batch of the trace: its words through the caches, and its paths past a predictor. */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/memory/hierarchy.h"

#define CLASS_MASK (~0ULL << CLASS_SHIFT)
#define KEY_MASK   (CLASS_MASK | (TRACE_ADDRESS_MASK & -LINE_BYTES))
#define INDEX_MASK (CLASS_MASK | ((1 << SHORTCUT_BITS) - 1) << CACHE_LINE_SHIFT)
/* Multiplying by this copies the index's bits of the line to just below the class. */
#define INDEX_GATHER (1 + (1ULL << (CLASS_SHIFT - SHORTCUT_BITS - CACHE_LINE_SHIFT)))

#define SNOOPS	    (ACCESS_SNOOP_HIT | ACCESS_SNOOP_HITM)
#define FIRST_FACT  3	/* the facts from this bit on decide an access's latency, */
#define NR_FACTS    9	/* and there are so many of them */
#define MAX_TALLIES 512 /* more than there are sets of facts */

#define GUESS_BITS    15
#define HISTORY_SHIFT 8 /* for each path, so that the history has the last eight */

struct processor {
	struct hierarchy core;
	struct passage passage;
	VECTOR(struct outcome) outcomes;
	uint32_t latencies[1 << NR_FACTS];

	/* The outcomes once more, with equal ones added up. */
	struct outcome tallies[MAX_TALLIES];
	uint16_t tally_of[1 << NR_ACCESS_FACTS]; /* stale unless that tally has those facts */

	unsigned mispredict_penalty;
	uint64_t history;
	uint8_t guesses[1 << GUESS_BITS];
};

/* ---- Accesses ---- */

static uint32_t work_out_latency(const struct memory_geometry *geometry, unsigned facts)
{
	const struct part_geometry *parts = geometry->parts;
	uint32_t data = geometry->memory_latency, page = parts[PART_DTLB].latency;

	if (facts & ACCESS_DTLB_MISS)
		page = facts & ACCESS_STLB_MISS ? geometry->walk_latency : parts[PART_STLB].latency;
	if (facts & ACCESS_SNOOP_HITM)
		data = geometry->snoop_latency;
	else if (facts & (ACCESS_L1 | ACCESS_L2))
		data = parts[facts & ACCESS_L1 ? PART_L1 : PART_L2].latency;
	else if (facts & ACCESS_L3)
		data = parts[PART_L3].latency;
	return data + page;
}

static inline uint32_t latency_of(const struct processor *processor, unsigned facts)
{
	return processor->latencies[(facts >> FIRST_FACT) % (1 << NR_FACTS)];
}

static inline struct outcome *note(struct processor *processor, uint32_t word, uint64_t address,
				   unsigned facts)
{
	uint32_t latency = latency_of(processor, facts), plain = processor->passage.plain_latency;
	uint32_t stall = (MAX(latency, plain) - plain) * !!(facts & ACCESS_LOAD);

	VECTOR_PUSH(&processor->outcomes,
		    (struct outcome){ address, 1, word, latency, stall, facts });
	return &processor->outcomes.items[processor->outcomes.count - 1];
}

/* What an instruction does first. If it then writes what it has read, that store hits. */
static inline unsigned operation_of(unsigned tag)
{
	if (tag & TAG_PREFETCH)
		return ACCESS_PREFETCH;
	return tag & TAG_LOAD ? ACCESS_LOAD : ACCESS_STORE;
}

static unsigned run_second_line(struct processor *processor, uint64_t line, bool writes,
				unsigned first)
{
	unsigned second = hierarchy_access(&processor->core, line, writes);

	return ACCESS_SPLIT |
	       (latency_of(processor, second) > latency_of(processor, first) ? second : first);
}

static inline void run_access(struct processor *processor, uint32_t index, uint64_t word)
{
	uint64_t address = word & TRACE_ADDRESS_MASK;
	unsigned tag = word >> TRACE_TAG_SHIFT;
	uint64_t last = (address + (tag & TAG_SIZE_MASK)) & TRACE_ADDRESS_MASK;
	unsigned facts =
		hierarchy_access(&processor->core, address >> CACHE_LINE_SHIFT, tag & TAG_STORE);

	if ((address ^ last) >= LINE_BYTES)
		facts = run_second_line(processor, last >> CACHE_LINE_SHIFT, tag & TAG_STORE,
					facts);
	facts |= tag & TAG_LOCKED ? ACCESS_LOCKED : 0;
	if (facts == ACCESS_L1 && !(tag & TAG_PREFETCH))
		return;
	note(processor, index, address, facts | operation_of(tag));
	if ((tag & (TAG_LOAD | TAG_STORE | TAG_PREFETCH)) == (TAG_LOAD | TAG_STORE))
		note(processor, index, address,
		     PLAIN_STORE | (facts & (ACCESS_LOCKED | ACCESS_SPLIT)));
}

/* A range only loads or only stores. Each of its lines takes at least a cycle. */
static void run_range(struct processor *processor, uint32_t index, uint64_t word, uint64_t size)
{
	uint64_t address = word & TRACE_ADDRESS_MASK, end = MIN(address + size, TRACE_ADDRESS_MASK);
	unsigned tag = word >> TRACE_TAG_SHIFT;
	struct outcome *run = NULL;

	if (address == end)
		note(processor, index, address, operation_of(tag) | ACCESS_L1)->count = 0;
	for (; address < end; address = (address | (LINE_BYTES - 1)) + 1) {
		unsigned facts = operation_of(tag) |
				 hierarchy_access(&processor->core, address >> CACHE_LINE_SHIFT,
						  tag & TAG_STORE);

		if (run && run->facts == facts) {
			run->count++;
		} else {
			run = note(processor, index, address, facts);
			run->stall++;
		}
		hierarchy_wind_clock(&processor->core);
	}
}

/* Returns the word to go on with. */
static __attribute__((noinline)) const uint64_t *run_slowly(struct processor *processor,
							    const uint64_t *word)
{
	uint32_t index = word - processor->passage.batch.words;
	unsigned tag = *word >> TRACE_TAG_SHIFT;

	if (tag & TAG_RANGE) {
		run_range(processor, index, word[0], word[1]);
		return word + 2;
	}
	run_access(processor, index, *word);
	return word + 1;
}

/* Most of a run's time goes here. Comparing the last byte's line sends splits the slow way. */
static inline const uint64_t *take_shortcuts(struct hierarchy *core, const uint64_t *word,
					     const uint64_t *end)
{
	uint32_t *line_ages = core->l1.ages, *page_ages = core->dtlb.ages, clock = core->clock;

#pragma GCC unroll 4
	for (; word < end; word++) {
		const struct shortcut *shortcut =
			&core->shortcuts[(*word & INDEX_MASK) * INDEX_GATHER >>
					 (CLASS_SHIFT - SHORTCUT_BITS)];
		uint64_t last = *word + (*word >> TRACE_TAG_SHIFT & TAG_SIZE_MASK);
		uint32_t l1_slot = shortcut->l1_slot, tlb_slot = shortcut->tlb_slot;

		if (__builtin_expect((last & KEY_MASK) != shortcut->key, 0))
			break;
		line_ages[l1_slot] = page_ages[tlb_slot] = ++clock;
	}
	core->clock = clock;
	return word;
}

static void run_words(struct processor *processor, const uint64_t *word, const uint64_t *end)
{
	hierarchy_wind_clock(&processor->core);
	processor->outcomes.count = 0;
	while ((word = take_shortcuts(&processor->core, word, end)) < end)
		word = run_slowly(processor, word);
}

/* ---- Paths ---- */

/*
 * Guesses that a path ends where it did when it last came after the same paths, and goes to the
 * same place. Returns are left to a return stack that is never wrong.
 */
static void guess_paths(struct processor *processor, const struct trace_step *steps, size_t count)
{
	static const uint64_t target_masks[TRACE_NR_KINDS] = {
		[TRACE_INDIRECT_JUMP] = UINT64_MAX, [TRACE_INDIRECT_CALL] = UINT64_MAX
	};
	uint32_t lost = 0, penalty = processor->mispredict_penalty;
	uint64_t history = processor->history;

	for (size_t i = 0; i < count; i++) {
		const struct trace_path *path = steps[i].path;
		uint8_t ending =
			scramble(path->size + (steps[i].target & target_masks[path->taken])) >> 56;
		uint8_t *guess;

		history = (history << HISTORY_SHIFT) + path->start;
		guess = &processor->guesses[scramble(history) >> (64 - GUESS_BITS)];
		lost += -(*guess != ending) & penalty;
		*guess = ending;
		processor->passage.penalties[i + 1] = lost;
	}
	processor->history = history;
}

/* ---- The whole ---- */

static size_t tally(struct processor *processor)
{
	size_t count = 0;

	for (size_t i = 0; i < processor->outcomes.count; i++) {
		const struct outcome *outcome = &processor->outcomes.items[i];
		uint16_t *index = &processor->tally_of[outcome->facts];

		if (*index < count && processor->tallies[*index].facts == outcome->facts) {
			processor->tallies[*index].count += outcome->count;
		} else {
			*index = count;
			processor->tallies[count++] = *outcome;
		}
	}
	return count;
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

const struct passage *processor_run(struct processor *processor, const struct trace_batch *batch)
{
	struct passage *passage = &processor->passage;

	assert(batch->count <= TRACE_MAX_BATCH);
	passage->batch = *batch;
	run_words(processor, batch->words, batch->words + batch->nr_words);
	if (processor->mispredict_penalty)
		guess_paths(processor, batch->steps, batch->count);
	passage->outcomes = processor->outcomes.items;
	passage->nr_outcomes = processor->outcomes.count;
	passage_sum(passage, (struct place){ 0 }, batch->count, &passage->whole);
	assert(passage->whole.to.word == batch->nr_words);
	passage->whole.outcomes = processor->tallies;
	passage->whole.nr_outcomes = tally(processor);
	passage->contended = is_contended(&passage->whole);
	return passage;
}

struct processor *processor_new(struct memory_system *system, const struct timing *timing)
{
	struct processor *processor = lazy_new(sizeof(*processor));

	hierarchy_init(&processor->core, system);
	for (unsigned i = 0; i < ARRAY_SIZE(processor->latencies); i++)
		processor->latencies[i] = work_out_latency(&system->geometry, i << FIRST_FACT);
	processor->passage.plain_latency = latency_of(processor, ACCESS_L1);
	processor->mispredict_penalty = timing ? timing->mispredict_penalty : 0;
	return processor;
}

void processor_free(struct processor *processor)
{
	hierarchy_release(&processor->core);
	free(processor->outcomes.items);
	lazy_free(processor, sizeof(*processor));
}
