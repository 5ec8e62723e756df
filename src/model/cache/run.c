/* Runs memrefs through L1, and has the outer levels serve its requests whenever enough wait. */
#include <sys/param.h>

#include "model/cache/internal.h"

static void serve(struct hierarchy *core)
{
	outer_serve(core);
	core->served(core->user, core->requests, core->nr_requests);
	core->nr_requests = 0;
	if (core->clock >= CACHE_LAST_AGE) {
		cache_renumber_ages(&core->l1);
		cache_renumber_ages(&core->dtlb);
		core->clock = CACHE_MAX_WAYS;
	}
}

static inline void make_room(struct hierarchy *core)
{
	if (core->nr_requests > MAX_REQUESTS - 2)
		serve(core);
}

/* With the same tag. */
static inline uint64_t next_line(uint64_t access)
{
	return (access & ~TRACE_ADDRESS_MASK) |
	       (((access | (LINE_BYTES - 1)) + 1) & TRACE_ADDRESS_MASK);
}

static void run_range(struct hierarchy *core, uint64_t access, uint32_t memref, uint64_t size)
{
	uint64_t start = access & TRACE_ADDRESS_MASK;
	uint64_t end = start + MIN(size, TRACE_ADDRESS_MASK - start);

	if (start == end) {
		core->requests[core->nr_requests++] = (struct line_request){ access, memref, 0 };
		return;
	}
	for (uint64_t line = start / LINE_BYTES; line <= (end - 1) / LINE_BYTES; line++) {
		make_room(core);
		l1_access(core, access, memref);
		access = next_line(access);
	}
}

/* Returns how many memrefs it took, or 0 if the first is malformed. */
static size_t run_slowly(struct hierarchy *core, const uint64_t *memrefs, size_t index,
			 size_t count)
{
	uint64_t access = memrefs[index];

	make_room(core);
	if (access >> TRACE_TAG_SHIFT & TAG_RANGE) {
		if (index + 1 == count || memrefs[index + 1] > core->longest_range)
			return 0;
		run_range(core, access, index, memrefs[index + 1]);
		return 2;
	}
	l1_access(core, access, index);
	if (access_is_split(access))
		l1_access(core, next_line(access), index);
	return 1;
}

bool hierarchy_run(struct hierarchy *core, const uint64_t *memrefs, size_t count,
		   struct access_counts *all)
{
	struct memref_block block;
	bool is_sound = true;
	size_t next, taken;

	*all = (struct access_counts){ 0 };
	for (block.first = 0; block.first < count; block.first += next) {
		block.memrefs = memrefs + block.first;
		block.count = MIN(count - block.first, MAX_PROBES);
		hit_filter_prepare(&block, all);
		for (next = 0; (next = l1_run(core, &block, next)) < block.count;
		     next += taken ?: 1) {
			taken = run_slowly(core, memrefs, block.first + next, count);
			is_sound &= taken != 0;
		}
	}
	serve(core);
	return is_sound;
}
