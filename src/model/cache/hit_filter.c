/* Does the arithmetic of looking memrefs up beforehand, where vectors can do it. */
#include "model/cache/hit_filter.h"

#include <string.h>

#include "trace/vectors.h"

/* Where the upper half of a memref has its tag. */
#define IN_HIGH(tag) ((uint32_t)(tag) << (TRACE_TAG_SHIFT - 32))

#define SOME		  (2UL * MEMREFS_IN_VECTOR) /* as many probes as fill a vector */
#define FILTER_ENTRY_SIZE ((uint32_t)sizeof(struct filter_entry))
#define PAIR_SIZE	  ((uint32_t)sizeof(struct filter_entry_pair))

typedef uint32_t __attribute__((may_alias)) half; /* of a memref */

void hit_filter_init(struct hit_filter *hit_filter, uint16_t l1_slot, uint16_t tlb_slot)
{
	const struct filter_entry closed = { CLOSED_KEY, l1_slot, tlb_slot };

	hit_filter->closed = (struct filter_entry_pair){ closed, closed };
	hit_filter->nothing =
		(struct filter_entry_pair){ { filter_entry_key(0), l1_slot, tlb_slot }, closed };
	for (size_t i = 0; i < NR_FILTER_ENTRY_LINES; i++)
		hit_filter->of_line[i] = hit_filter->closed;
}

/* The compiler turns this into vectors, as their number is fixed. */
static __always_inline void make_some(uint32_t *restrict probes, const uint64_t *restrict memrefs,
				      uint32_t *restrict tags)
{
	const half *halves = (const void *)memrefs;

	for (size_t i = 0; i < SOME; i++) {
		uint32_t low = halves[2 * i], high = halves[2 * i + 1];
		uint32_t split = ((low + (high / IN_HIGH(1) & TAG_SIZE_MASK)) ^ low) & LINE_BYTES;
		uint32_t probe =
			(low / (LINE_BYTES / PAIR_SIZE) & (NR_FILTER_ENTRY_LINES - 1) * PAIR_SIZE) |
			(high / (IN_HIGH(TAG_CLASS_WRITE) / FILTER_ENTRY_SIZE) & FILTER_ENTRY_SIZE);

		probe = split | (high & IN_HIGH(TAG_CLASS_UNUSUAL))
				? offsetof(struct hit_filter, closed)
				: probe;
		probes[i] = high == IN_HIGH(TAG_CLASS_NONE) ? offsetof(struct hit_filter, nothing)
							    : probe;
		/* Loads add up in the low bits, and stores in the high. */
		tags[i] += (high / IN_HIGH(TAG_LOAD) & 1) + (high & IN_HIGH(TAG_STORE));
	}
}

FOR_EACH_VECTOR_WIDTH static struct plain_accesses make(uint32_t *probes, const uint64_t *memrefs,
							size_t count)
{
	struct plain_accesses plain = { 0 };
	uint32_t tags[SOME] = { 0 };
	size_t i = 0;

	for (; i + SOME <= count; i += SOME)
		make_some(probes + i, memrefs + i, tags);
	if (i < count) {
		uint64_t rest[SOME] = { 0 };

		memcpy(rest, memrefs + i, (count - i) * sizeof(*memrefs));
		make_some(probes + i, rest, tags);
	}
	for (i = 0; i < SOME; i++) {
		plain.loads += tags[i] % IN_HIGH(TAG_STORE);
		plain.stores += tags[i] / IN_HIGH(TAG_STORE);
	}
	return plain;
}

void block_prepare(struct block *block, struct plain_accesses *plain)
{
	struct plain_accesses more = make(block->probes, block->memrefs, block->count);

	plain->loads += more.loads;
	plain->stores += more.stores;
}
