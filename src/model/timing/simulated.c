/* Reads a simulated batch: in bulk with vectors, or one access at a time. */
#include "model/timing/simulated.h"

#include <string.h>
#include <sys/param.h>

#include "trace/sum.h"
#include "trace/vectors.h"

#define LOAD_SHIFT  (TRACE_TAG_SHIFT + __builtin_ctz(TAG_LOAD))
#define STORE_SHIFT (TRACE_TAG_SHIFT + __builtin_ctz(TAG_STORE))

size_t paths_sum(const struct trace_step *steps, size_t count, struct trace_counts *counts)
{
	size_t nr_memrefs = 0;

	*counts = (struct trace_counts){ 0 };
	for (size_t done = 0; done < count; done += PATH_SUM_CAPACITY) {
		size_t end = MIN(count, done + PATH_SUM_CAPACITY);
		struct path_sum sum = { 0 };

#pragma GCC unroll 4
		for (size_t i = done; i < end; i++)
			path_sum_add(&sum, steps[i].path);
		path_sum_flush(sum, counts);
		nr_memrefs += path_sum_memrefs(sum);
	}
	return nr_memrefs;
}

/* Counts every memref as if it were a plain access. */
FOR_EACH_VECTOR_WIDTH static struct access_counts count_tags(const uint64_t *memrefs, size_t count)
{
	uint64_t MEMREF_VECTOR some, loads = { 0 }, stores = { 0 };
	struct access_counts sum = { 0 };
	size_t i = 0;

	for (; i + MEMREFS_IN_VECTOR <= count; i += MEMREFS_IN_VECTOR) {
		memcpy(&some, memrefs + i, sizeof(some));
		loads += some >> LOAD_SHIFT & 1;
		stores += some >> STORE_SHIFT & 1;
	}
	for (; i < count; i++) {
		sum.loads += memrefs[i] >> LOAD_SHIFT & 1;
		sum.stores += memrefs[i] >> STORE_SHIFT & 1;
	}
	for (i = 0; i < MEMREFS_IN_VECTOR; i++) {
		sum.loads += loads[i];
		sum.stores += stores[i];
	}
	return sum;
}

struct access_counts simulated_count_plain(const struct simulated_batch *simulated,
					   const struct step_range *range)
{
	const uint64_t *memrefs = simulated->batch.memrefs;
	struct access_counts sum = range == &simulated->whole
					   ? simulated->accesses
					   : count_tags(memrefs + range->from.memref,
							range->to.memref - range->from.memref);
	uint32_t previous = UINT32_MAX;

	for (size_t i = range->from.outcome; i < range->to.outcome; i++) {
		uint32_t index = simulated->outcomes[i].memref;
		uint64_t is_first = index != previous;

		sum.loads -= memrefs[index] >> LOAD_SHIFT & is_first;
		sum.stores -= memrefs[index] >> STORE_SHIFT & is_first;
		previous = index;
	}
	return sum;
}

uint64_t simulated_advance(const struct simulated_batch *simulated, struct batch_position *place,
			   size_t nr_memrefs)
{
	const struct outcome *outcomes = simulated->outcomes;
	size_t i = place->outcome, end = place->memref + nr_memrefs;
	uint64_t stall = 0;

	for (; i < simulated->nr_outcomes && outcomes[i].memref < end; i++)
		stall += outcomes[i].stall * outcomes[i].count;
	place->memref = end;
	place->outcome = i;
	return stall;
}

void simulated_sum(const struct simulated_batch *simulated, struct batch_position from,
		   size_t count, struct step_range *range)
{
	size_t nr_memrefs = paths_sum(simulated->batch.steps + from.step, count, &range->counts);

	range->from = range->to = from;
	range->to.step += count;
	range->stall = simulated_advance(simulated, &range->to, nr_memrefs) +
		       simulated_penalty(simulated, from.step, count);
	range->outcomes = simulated->outcomes + from.outcome;
	range->nr_outcomes = range->to.outcome - from.outcome;
}

static bool outcome_is_next(const struct access_reader *reader)
{
	const struct simulated_batch *simulated = reader->simulated;

	return reader->place.outcome < simulated->nr_outcomes &&
	       simulated->outcomes[reader->place.outcome].memref == reader->place.memref;
}

/* The next part of the present memref. It may have a count of 0. */
static struct outcome next_part(struct access_reader *reader)
{
	const struct simulated_batch *simulated = reader->simulated;
	uint64_t memref = simulated->batch.memrefs[reader->place.memref];
	struct outcome part = { .address = memref & TRACE_ADDRESS_MASK,
				.latency = simulated->plain_latency };

	if (outcome_is_next(reader)) {
		part = simulated->outcomes[reader->place.outcome++];
		reader->place.memref += !outcome_is_next(reader);
		return part;
	}
	part.facts = reader->has_read ? PLAIN_STORE : PLAIN_LOAD;
	part.count = memref >> (reader->has_read ? STORE_SHIFT : LOAD_SHIFT) & 1;
	reader->place.memref += reader->has_read;
	reader->has_read = !reader->has_read;
	return part;
}

bool simulated_next_access(struct access_reader *reader, struct outcome *access)
{
	while (reader->place.memref < reader->end) {
		*access = next_part(reader);
		if (access->count)
			return true;
	}
	return false;
}
