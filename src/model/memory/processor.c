/* Runs a batch of the trace: its words through the caches, and its paths past a predictor. */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/memory/hierarchy.h"

#define MAX_PROBES 512 /* at a time, so that they stay in the host's L1 */

#define SNOOPS	    (ACCESS_SNOOP_HIT | ACCESS_SNOOP_HITM)
#define FIRST_FACT  3	/* the facts from this bit on decide an access's latency, */
#define NR_FACTS    9	/* and there are so many of them */
#define MAX_TALLIES 512 /* more than there are sets of facts */

#define GUESS_BITS    13
#define HISTORY_SHIFT 5 /* for each path, so that the history has the last 13 */

/* A passage, and the room for what it points to. */
struct ledger {
	_Alignas(64) struct passage passage;
	VECTOR(struct outcome) outcomes; /* and after them, once more, with equal ones added up */
};

/* Its two halves may run on different threads. */
struct processor {
	struct hierarchy core;
	VECTOR(struct outcome) outcomes; /* borrowed from a ledger */
	uint32_t latencies[1 << NR_FACTS];
	uint32_t plain_latency;
	uint16_t tally_of[1 << NR_ACCESS_FACTS]; /* stale unless that tally has those facts */
	uint64_t nr_foreseen;

	_Alignas(64) unsigned mispredict_penalty;
	unsigned excuse; /* all ones in its low byte if the last path returned */
	uint64_t history;
	uint16_t guesses[1 << GUESS_BITS];
	uint64_t nr_fulfilled;

	struct ledger present, foreseen[TRACE_MAX_FORESEEN];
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

/* What an instruction does first. If it then writes what it has read, that store hits. */
static inline unsigned operation_of(unsigned tag)
{
	if (tag & TAG_PREFETCH)
		return ACCESS_PREFETCH;
	return ACCESS_STORE - !!(tag & TAG_LOAD) * (ACCESS_STORE - ACCESS_LOAD);
}

/* Writes an outcome after the last. It is kept by counting it. */
static inline struct outcome *draft(struct processor *processor, const struct request *request,
				    unsigned facts)
{
	uint32_t latency = latency_of(processor, facts), plain = processor->plain_latency;
	uint32_t stall = (MAX(latency, plain) - plain) * !!(facts & ACCESS_LOAD);
	struct outcome *outcome = &processor->outcomes.items[processor->outcomes.count];

	*outcome = (struct outcome){ request->address, 1, request->word, latency, stall, facts };
	return outcome;
}

static inline void settle_access(struct processor *processor, const struct request *request,
				 unsigned facts)
{
	unsigned tag = request->tag, kept;

	facts |= operation_of(tag) | !!(tag & TAG_LOCKED) * ACCESS_LOCKED;
	kept = (facts & ~(ACCESS_LOAD | ACCESS_STORE)) != ACCESS_L1;
	draft(processor, request, facts);
	processor->outcomes.count += kept;
	if ((tag & (TAG_LOAD | TAG_STORE | TAG_PREFETCH)) != (TAG_LOAD | TAG_STORE))
		return;
	draft(processor, request, PLAIN_STORE | (facts & (ACCESS_LOCKED | ACCESS_SPLIT)));
	processor->outcomes.count += kept;
}

/* A range only loads or only stores. Each of its lines takes at least a cycle. */
static void settle_line_of_range(struct processor *processor, const struct request *request)
{
	struct outcome *line =
		draft(processor, request, request->facts | operation_of(request->tag));

	line->stall++;
	if (processor->outcomes.count && line[-1].word == line->word &&
	    line[-1].facts == line->facts)
		line[-1].count++;
	else
		processor->outcomes.count++;
}

static inline bool is_split(uint64_t address, unsigned tag)
{
	return address % LINE_BYTES + (tag & TAG_SIZE_MASK) >= LINE_BYTES;
}

static unsigned slower(const struct processor *processor, unsigned first, unsigned second)
{
	return latency_of(processor, second) > latency_of(processor, first) ? second : first;
}

/* Turns the waiting requests into outcomes, and leaves room for one more. */
static void settle(struct processor *processor)
{
	struct hierarchy *core = &processor->core;

	far_serve(core);
	processor->outcomes.items = memory_reserve(
		processor->outcomes.items, &processor->outcomes.capacity,
		processor->outcomes.count + 2 * core->nr_requests + 1, sizeof(struct outcome));
	for (size_t i = 0; i < core->nr_requests; i++) {
		const struct request *request = &core->requests[i];
		unsigned facts = request->facts;

		if (request->tag & TAG_RANGE) {
			settle_line_of_range(processor, request);
			continue;
		}
		if (is_split(request->address, request->tag))
			facts = ACCESS_SPLIT | slower(processor, facts, core->requests[++i].facts);
		settle_access(processor, request, facts);
	}
	core->nr_requests = 0;
}

static inline void make_room(struct processor *processor)
{
	if (processor->core.nr_requests > MAX_REQUESTS - 2)
		settle(processor);
}

static inline uint64_t next_line(uint64_t address)
{
	return (address | (LINE_BYTES - 1)) + 1;
}

static void run_range(struct processor *processor, struct request range, uint64_t size)
{
	uint64_t end = MIN(range.address + size, TRACE_ADDRESS_MASK);

	if (range.address == end) { /* without an outcome, it would pass for a plain access */
		settle(processor);
		draft(processor, &range, operation_of(range.tag) | ACCESS_L1)->count = 0;
		processor->outcomes.count++;
	}
	for (uint64_t address = range.address; address < end; address = next_line(address)) {
		make_room(processor);
		near_access(&processor->core, address, range.word, range.tag);
	}
}

/* Returns how many words it took. */
static inline size_t run_slowly(struct processor *processor, const uint64_t *words, size_t index)
{
	uint64_t address = words[index] & TRACE_ADDRESS_MASK;
	unsigned tag = words[index] >> TRACE_TAG_SHIFT;

	if (tag & TAG_RANGE) {
		run_range(processor, (struct request){ address, index, tag, 0 }, words[index + 1]);
		return 2;
	}
	make_room(processor);
	near_access(&processor->core, address, index, tag);
	if (is_split(address, tag))
		near_access(&processor->core, next_line(address) & TRACE_ADDRESS_MASK, index, tag);
	return 1;
}

/* Most accesses end here. Returns the first probe from @next on that fails. */
static __attribute__((noinline)) size_t take_shortcuts(struct hierarchy *core,
						       const struct probe *probes, size_t next)
{
	uint32_t *line_ages = core->l1.ages, *page_ages = core->dtlb.ages;
	uint32_t clock = core->clock;

	for (;; next += 8) {
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++) {
			const struct shortcut *shortcut = &core->shortcuts[probes[next + i].index];
			size_t l1_slot = shortcut->l1_slot, tlb_slot = shortcut->tlb_slot;

			if (__builtin_expect(shortcut->key != probes[next + i].key, 0)) {
				core->clock = clock;
				return next + i;
			}
			line_ages[l1_slot] = page_ages[tlb_slot] = ++clock;
		}
	}
}

static void run_words(struct processor *processor, const uint64_t *words, size_t nr_words)
{
	struct hierarchy *core = &processor->core;
	_Alignas(64) struct probe probes[MAX_PROBES + 1];

	processor->outcomes.count = 0;
	for (size_t first = 0, next; first < nr_words; first += next) {
		size_t count = MIN(nr_words - first, MAX_PROBES);

		probes_make(probes, words + first, count);
		for (next = 0; next < count && (next = take_shortcuts(core, probes, next)) < count;)
			next += run_slowly(processor, words, first + next);
	}
	settle(processor);
}

/* ---- Paths ---- */

/*
 * Guesses that the same path comes next as last did after these ones. A guess is a byte of its
 * start under a tag; one with another tag belongs to another history, and is let off. So are
 * returns, which a return stack would have got right.
 */
static void guess_paths(struct processor *processor, struct passage *passage)
{
	const struct trace_step *steps = passage->batch.steps;
	size_t count = passage->batch.count;
	static const uint8_t excuses[TRACE_NR_KINDS] = { [TRACE_RETURN] = UINT8_MAX };
	uint64_t history = processor->history;
	unsigned excuse = processor->excuse;
	uint32_t surprises = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		const struct trace_path *path = steps[i].path;
		uint16_t *guess = &processor->guesses[history >> (64 - GUESS_BITS)];
		uint64_t start = path->start;
		uint16_t truth = (history >> 32 & 0xff00) | (uint8_t)start;

		/* They differ, but only in the low byte. */
		surprises += (((unsigned)(*guess ^ truth) - 1) | excuse) < UINT8_MAX;
		excuse = excuses[path->taken];
		*guess = truth;
		history = (history << HISTORY_SHIFT) + scramble(start);
		passage->surprises[i + 1] = surprises;
	}
	processor->history = history;
	processor->excuse = excuse;
}

/* ---- The whole ---- */

/* Fills in the outcomes and the stall of @whole. */
static void tally(struct processor *processor, struct span *whole)
{
	size_t nr_outcomes = processor->outcomes.count, count = 0;
	struct outcome *outcomes, *tallies;
	uint64_t stall = 0;

	outcomes = processor->outcomes.items =
		memory_reserve(processor->outcomes.items, &processor->outcomes.capacity,
			       nr_outcomes + MIN(nr_outcomes, MAX_TALLIES), sizeof(*outcomes));
	tallies = outcomes + nr_outcomes;
	for (size_t i = 0; i < nr_outcomes; i++) {
		const struct outcome *outcome = &outcomes[i];
		uint16_t *index = &processor->tally_of[outcome->facts];

		stall += outcome->stall * outcome->count;
		if (*index < count && tallies[*index].facts == outcome->facts) {
			tallies[*index].count += outcome->count;
		} else {
			*index = count;
			tallies[count++] = *outcome;
		}
	}
	whole->stall = stall;
	whole->outcomes = tallies;
	whole->nr_outcomes = count;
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

static void run_accesses(struct processor *processor, const struct trace_batch *batch,
			 struct ledger *ledger)
{
	struct passage *passage = &ledger->passage;

	assert(batch->count <= TRACE_MAX_BATCH);
	processor->outcomes.items = ledger->outcomes.items;
	processor->outcomes.capacity = ledger->outcomes.capacity;
	run_words(processor, batch->words, batch->nr_words);
	tally(processor, &passage->whole);
	passage->outcomes = ledger->outcomes.items = processor->outcomes.items;
	ledger->outcomes.capacity = processor->outcomes.capacity;
	passage->nr_outcomes = processor->outcomes.count;
	passage->plain_latency = processor->plain_latency;
	passage->whole.to = (struct place){ batch->count, batch->nr_words, passage->nr_outcomes };
	passage->plain = passage_count_plain(passage, batch->words, &passage->whole);
	passage->contended = is_contended(&passage->whole);
}

static void run_paths(struct processor *processor, const struct trace_batch *batch,
		      struct passage *passage)
{
	passage->batch = *batch;
	passage->mispredict_penalty = processor->mispredict_penalty;
	if (passage->mispredict_penalty) {
		guess_paths(processor, passage);
		passage->whole.stall += passage_penalty(passage, 0, batch->count);
	}
	if (batch->counts)
		passage->whole.counts = *batch->counts;
	else
		paths_sum(batch->steps, batch->count, &passage->whole.counts);
}

void processor_foresee(struct processor *processor, const struct trace_batch *batch)
{
	run_accesses(processor, batch,
		     &processor->foreseen[processor->nr_foreseen++ % TRACE_MAX_FORESEEN]);
}

const struct passage *processor_run(struct processor *processor, const struct trace_batch *batch)
{
	struct ledger *ledger = &processor->present;

	if (batch->is_foreseen)
		ledger = &processor->foreseen[processor->nr_fulfilled++ % TRACE_MAX_FORESEEN];
	else
		run_accesses(processor, batch, ledger);
	run_paths(processor, batch, &ledger->passage);
	return &ledger->passage;
}

struct processor *processor_new(struct memory_system *system, const struct timing *timing)
{
	struct processor *processor = lazy_new(sizeof(*processor));

	hierarchy_init(&processor->core, system);
	for (unsigned i = 0; i < ARRAY_SIZE(processor->latencies); i++)
		processor->latencies[i] = work_out_latency(&system->geometry, i << FIRST_FACT);
	processor->plain_latency = latency_of(processor, ACCESS_L1);
	processor->mispredict_penalty = timing ? timing->mispredict_penalty : 0;
	return processor;
}

void processor_free(struct processor *processor)
{
	hierarchy_release(&processor->core);
	free(processor->present.outcomes.items);
	for (size_t i = 0; i < MIN(processor->nr_foreseen, TRACE_MAX_FORESEEN); i++)
		free(processor->foreseen[i].outcomes.items);
	lazy_free(processor, sizeof(*processor));
}
