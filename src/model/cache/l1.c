/* L1 and the DTLB. Their misses wait in a list for outer.c. */
#include <sys/param.h>

#include "model/cache/internal.h"
#include "model/cache/sets.h"
#include "trace/vectors.h"

#define AS_PAIR	 __attribute__((vector_size(sizeof(struct filter_pair))))
#define UNROLLED (2UL * MEMREFS_IN_VECTOR)

static inline struct filter_pair *pair_of(struct hierarchy *core, uint64_t line)
{
	return &core->hit_filter.of_line[line % HIT_FILTER_LINES];
}

/* A branch on whether the keys are @line's would be mispredicted, so this uses a vector. */
__always_inline void l1_invalidate_filter(struct hierarchy *core, uint64_t line)
{
	struct filter_pair *pair = pair_of(core, line);
	uint32_t AS_PAIR both;

	memcpy(&both, pair, sizeof(both));
	both ^= (both ^ INVALID_KEY) & (both == filter_entry_key(line)) &
		(uint32_t AS_PAIR){ -1, 0, -1, 0 };
	memcpy(pair, &both, sizeof(both));
}

static __always_inline size_t choose(struct set_operations with, const struct cache *cache,
				     uint64_t key)
{
	size_t first = cache_first_slot(cache, key);

	return first + with.choose(cache->entries + first, cache->ages + first, cache->ways, key);
}

/* Leaves @page in the DTLB, and returns its slot. */
static __always_inline size_t dtlb_access(struct set_operations with, struct hierarchy *core,
					  uint64_t page)
{
	uint16_t *hint = &core->page_hints[page % (1 << HINT_BITS)];
	uint64_t *entries = core->dtlb.entries, first;
	size_t slot = *hint;

	if (__builtin_expect(entries[slot] == entry_of(page, 0), 1))
		return slot;
	*hint = slot = choose(with, &core->dtlb, page);
	if (entries[slot] == entry_of(page, 0))
		return slot;

	first = entry_key(entries[slot]) << LINE_TO_PAGE;
	for (uint64_t lines = core->filtered_lines[slot]; lines; lines &= lines - 1)
		l1_invalidate_filter(core, first + __builtin_ctzll(lines));
	core->filtered_lines[slot] = 0;
	entries[slot] = entry_of(page, 0);
	core->for_stlb[core->nr_for_stlb++] = core->nr_requests;
	return slot;
}

/* @access is a memref of the trace, whose index is @memref. Only its first line is taken. */
static __always_inline void access_line(struct set_operations with, struct hierarchy *core,
					uint64_t access, uint32_t memref)
{
	uint64_t line = access_line_of(access), old, entry, hit;
	size_t tlb_slot = dtlb_access(with, core, line >> LINE_TO_PAGE);
	size_t slot = choose(with, &core->l1, line), index = core->nr_requests++;
	struct filter_pair *pair = pair_of(core, line);
	uint64_t filter_entry = filter_entry_of(filter_entry_key(line), slot, tlb_slot);

	cache_prefetch(&core->l2, line);
	core->filtered_lines[tlb_slot] |= 1ULL << line % LINES_PER_PAGE;
	old = core->l1.entries[slot];
	l1_invalidate_filter(core, entry_key(old));
	hit = entry_has(old, line);
	entry = entry_of(line, (old & hit) | access_writes(access));
	core->l1.entries[slot] = entry;
	core->l1.ages[slot] = core->dtlb.ages[tlb_slot] = ++core->clock;
	/* A line that is not modified has its read entry written twice, which saves a branch. */
	pair->write.key = INVALID_KEY;
	memcpy(&pair->read, &filter_entry, sizeof(filter_entry));
	memcpy(&pair->read + (entry & LINE_MODIFIED), &filter_entry, sizeof(filter_entry));

	core->requests[index] = (struct line_request){ access, memref, ACCESS_L1 * hit };
	core->for_l2[core->nr_for_l2] = index;
	core->nr_for_l2 += entry != old;
}

/* The first write to a line that is in the hit filter for reads needs no search. */
static __always_inline bool upgrade(struct hierarchy *core, uint64_t access, uint32_t memref)
{
	uint64_t line = access_line_of(access);
	struct filter_pair *pair = pair_of(core, line);
	struct filter_entry read = pair->read;

	if (read.key != filter_entry_key(line))
		return false;
	pair->write = read;
	core->l1.entries[read.l1_slot] = entry_of(line, LINE_MODIFIED);
	core->l1.ages[read.l1_slot] = core->dtlb.ages[read.tlb_slot] = ++core->clock;
	core->for_l2[core->nr_for_l2++] = core->nr_requests;
	core->requests[core->nr_requests++] = (struct line_request){ access, memref, ACCESS_L1 };
	return true;
}

static __always_inline bool filter_one(struct hierarchy *core, uint32_t probe,
				       const uint64_t *memref, uint32_t *const ages[2],
				       uint32_t *clock)
{
	const struct filter_entry *filter_entry = (void *)((char *)&core->hit_filter + probe);
	uint32_t key;

	memcpy(&key, (const char *)memref + KEY_SHIFT / 8, sizeof(key));
	if (__builtin_expect(filter_entry->key != key, 0))
		return false;
	ages[0][filter_entry->l1_slot] = ages[1][filter_entry->tlb_slot] = ++*clock;
	return true;
}

/* Most accesses end here. Returns the first memref from @next on that does not, or @count. */
static __always_inline size_t filter_hits(struct hierarchy *core, const uint32_t *probes,
					  const uint64_t *memrefs, size_t next, size_t count)
{
	uint32_t *const ages[] = { core->l1.ages, core->dtlb.ages };
	uint32_t clock = core->clock;

	for (; next + UNROLLED <= count; next += UNROLLED) {
		/* The next block is likely to be in the cache of the CPU that wrote it. */
		__builtin_prefetch(memrefs + next + MAX_PROBES, 0, 2);
		__builtin_prefetch(memrefs + next + MAX_PROBES + MEMREFS_IN_VECTOR, 0, 2);
#pragma GCC unroll 16
		for (size_t i = 0; i < UNROLLED; i++) {
			if (!filter_one(core, probes[next + i], memrefs + next + i, ages, &clock)) {
				core->clock = clock;
				return next + i;
			}
		}
	}
	while (next < count && filter_one(core, probes[next], memrefs + next, ages, &clock))
		next++;
	core->clock = clock;
	return next;
}

static __always_inline size_t run(struct set_operations with, struct hierarchy *core,
				  const struct memref_block *block, size_t next)
{
	for (;; next++) {
		next = filter_hits(core, block->probes, block->memrefs, next, block->count);
		if (next >= block->count || core->nr_requests >= MAX_REQUESTS ||
		    block->probes[next] == offsetof(struct hit_filter, invalid))
			return next;
		if (!upgrade(core, block->memrefs[next], block->first + next))
			access_line(with, core, block->memrefs[next], block->first + next);
	}
}

AT_EACH_WIDTH(void, access_line, (struct hierarchy * core, uint64_t access, uint32_t memref), core,
	      access, memref);
AT_EACH_WIDTH(size_t, run, (struct hierarchy * core, const struct memref_block *block, size_t next),
	      core, block, next);

static enum vectors vectors_of(const struct hierarchy *core)
{
	return MIN(core->l1.vectors, core->dtlb.vectors);
}

void l1_access(struct hierarchy *core, uint64_t access, uint32_t memref)
{
	access_line_at[vectors_of(core)](core, access, memref);
}

size_t l1_run(struct hierarchy *core, const struct memref_block *block, size_t next)
{
	return run_at[vectors_of(core)](core, block, next);
}
