/* A simulated batch: a batch of the trace with the costs that a processor found for it. */
#ifndef SKIDLESS_MODEL_TIMING_SIMULATED_H
#define SKIDLESS_MODEL_TIMING_SIMULATED_H

#include "arch/memory.h"
#include "trace/access.h"

/* A memref of the trace that has no outcomes is a plain load, a plain store, both or neither. */
#define PLAIN_LOAD  (ACCESS_LOAD | ACCESS_L1)
#define PLAIN_STORE (ACCESS_STORE | ACCESS_L1)

/* Accesses with the same facts: one at @address, and the others at the starts of the next lines. */
struct outcome {
	uint64_t address;
	uint64_t count;
	uint32_t memref;  /* its index in the batch */
	uint32_t latency; /* in cycles, as is the next */
	uint32_t stall;	  /* what each of them adds to the thread's time */
	uint16_t facts;	  /* enum access_fact */
};

/* A place between two instructions: the indices of what comes next. */
struct batch_position {
	size_t step, memref, outcome;
};

/* The totals of consecutive steps. */
struct step_range {
	struct batch_position from, to;
	struct trace_counts counts;
	uint64_t stall;			/* cycles lost to accesses and mispredicts */
	const struct outcome *outcomes; /* only their facts, latencies and counts are of use */
	size_t nr_outcomes;
};

struct simulated_batch {
	bool contended; /* an access met a line that another thread had, and one of them wrote it */
	bool is_malformed; /* some memref so far was corrupt, and was skipped */

	struct trace_batch batch;
	const struct outcome *outcomes; /* in the order of their memrefs */
	size_t nr_outcomes;
	unsigned plain_latency;
	unsigned mispredict_penalty;
	/* How many of the first i paths start after a mispredict, up to the next batch's first. */
	uint32_t mispredicted[TRACE_MAX_BATCH + 2];
	struct step_range whole;
	struct access_counts accesses; /* of the whole, as if no memref had outcomes */
};

/* The cycles that @count paths lose to mispredicts. */
static inline uint32_t simulated_penalty(const struct simulated_batch *simulated, size_t first,
					 size_t count)
{
	return (simulated->mispredicted[first + count] - simulated->mispredicted[first]) *
	       simulated->mispredict_penalty;
}

/* Sums the instructions of @count paths by kind, and returns the number of their memrefs. */
size_t paths_sum(const struct trace_step *steps, size_t count, struct trace_counts *counts);
/* Sums the @count paths after @from. */
void simulated_sum(const struct simulated_batch *simulated, struct batch_position from,
		   size_t count, struct step_range *range);

struct access_counts simulated_count_plain(const struct simulated_batch *simulated,
					   const struct step_range *range);
/* Moves @place past @nr_memrefs, and returns the cycles that their accesses lose. */
uint64_t simulated_advance(const struct simulated_batch *simulated, struct batch_position *place,
			   size_t nr_memrefs);

/* Goes through the accesses of some memrefs, plain ones too. */
struct access_reader {
	const struct simulated_batch *simulated;
	struct batch_position place;
	size_t end;    /* the index of the memref after them */
	bool has_read; /* the load of the present memref has been returned */
};

bool simulated_next_access(struct access_reader *reader, struct outcome *access);

#endif
