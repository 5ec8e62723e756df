/* Finds each memref's place in the hit filter ahead of the lookups, so that vectors can do it. */
#include "model/cache/hit_filter.h"

#include <string.h>

#include "trace/vectors.h"

/* Where the upper half of a memref has its tag. */
#define IN_HIGH(tag) ((uint32_t)(tag) << (TRACE_TAG_SHIFT - 32))

#define GROUP		  (2UL * MEMREFS_IN_VECTOR) /* as many probes as fill a vector */
#define FILTER_ENTRY_SIZE ((uint32_t)sizeof(struct filter_entry))
#define PAIR_SIZE	  ((uint32_t)sizeof(struct filter_pair))

typedef uint32_t __attribute__((may_alias)) half; /* of a memref */

void hit_filter_init(struct hit_filter *hit_filter, uint16_t l1_slot, uint16_t tlb_slot)
{
	const struct filter_entry invalid = { INVALID_KEY, l1_slot, tlb_slot };

	hit_filter->invalid = (struct filter_pair){ invalid, invalid };
	hit_filter->nothing =
		(struct filter_pair){ { filter_entry_key(0), l1_slot, tlb_slot }, invalid };
	for (size_t i = 0; i < HIT_FILTER_LINES; i++)
		hit_filter->of_line[i] = hit_filter->invalid;
}

/* The compiler turns this into vectors, as their number is fixed. */
static __always_inline void probe_group(uint32_t *restrict probes, const uint64_t *restrict memrefs,
					uint32_t *restrict tags)
{
	const half *halves = (const void *)memrefs;

	for (size_t i = 0; i < GROUP; i++) {
		uint32_t low = halves[2 * i], high = halves[2 * i + 1];
		uint32_t split = ((low + (high / IN_HIGH(1) & TAG_SIZE_MASK)) ^ low) & LINE_BYTES;
		uint32_t probe =
			(low / (LINE_BYTES / PAIR_SIZE) & (HIT_FILTER_LINES - 1) * PAIR_SIZE) |
			(high / (IN_HIGH(TAG_CLASS_WRITE) / FILTER_ENTRY_SIZE) & FILTER_ENTRY_SIZE);

		probe = split | (high & IN_HIGH(TAG_CLASS_UNUSUAL))
				? offsetof(struct hit_filter, invalid)
				: probe;
		probes[i] = high == IN_HIGH(TAG_CLASS_NONE) ? offsetof(struct hit_filter, nothing)
							    : probe;
		/* Loads add up in the low bits, and stores in the high. */
		tags[i] += (high / IN_HIGH(TAG_LOAD) & 1) + (high & IN_HIGH(TAG_STORE));
	}
}

FOR_EACH_VECTOR_WIDTH static void make_probes(uint32_t *probes, const uint64_t *memrefs,
					      size_t count, struct access_counts *counts)
{
	uint32_t tags[GROUP] = { 0 };
	size_t i = 0;

	for (; i + GROUP <= count; i += GROUP)
		probe_group(probes + i, memrefs + i, tags);
	if (i < count) {
		uint64_t rest[GROUP] = { 0 };

		memcpy(rest, memrefs + i, (count - i) * sizeof(*memrefs));
		probe_group(probes + i, rest, tags);
	}
	for (i = 0; i < GROUP; i++) {
		counts->loads += tags[i] % IN_HIGH(TAG_STORE);
		counts->stores += tags[i] / IN_HIGH(TAG_STORE);
	}
}

void hit_filter_prepare(struct memref_block *block, struct access_counts *counts)
{
	make_probes(block->probes, block->memrefs, block->count, counts);
}
