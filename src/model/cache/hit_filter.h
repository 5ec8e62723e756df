/* The hit filter: a direct-mapped table of the accesses that are known to hit L1 and the DTLB. */
#ifndef SKIDLESS_MODEL_CACHE_HIT_FILTER_H
#define SKIDLESS_MODEL_CACHE_HIT_FILTER_H

#include "model/cache/hierarchy.h"

#define HIT_FILTER_LINES 4096
#define KEY_SHIFT	 16	    /* the next 32 bits of an address are its key */
#define INVALID_KEY	 (1U << 31) /* that of no canonical address */
#define MAX_PROBES	 512	    /* at a time, so that they stay in the host's L1 */

/* An access that matches changes nothing but the ages of these two slots. */
struct filter_entry {
	uint32_t key;
	uint16_t l1_slot, tlb_slot;
};

/* Both are for the same line, but the second is invalid until the line has been modified. */
struct filter_pair {
	_Alignas(16) struct filter_entry read;
	struct filter_entry write;
};

struct hit_filter {
	struct filter_pair of_line[HIT_FILTER_LINES];
	struct filter_pair invalid; /* for splits and unusual accesses */
	struct filter_pair nothing; /* always matches, for TRACE_NO_ACCESS */
};

/* Some memrefs of a batch. The probe of each is the offset of its filter entry. */
struct memref_block {
	_Alignas(64) uint32_t probes[MAX_PROBES];
	const uint64_t *memrefs;
	size_t first; /* the index of the first in the batch */
	size_t count;
};

static inline uint32_t filter_entry_key(uint64_t line)
{
	return line >> (KEY_SHIFT - CACHE_LINE_SHIFT);
}

/* A struct filter_entry, to be written with one store. */
static inline uint64_t filter_entry_of(uint32_t key, uint64_t l1_slot, uint64_t tlb_slot)
{
	return key | l1_slot << 8 * offsetof(struct filter_entry, l1_slot) |
	       tlb_slot << 8 * offsetof(struct filter_entry, tlb_slot);
}

/* @l1_slot and @tlb_slot are the spare slots, whose ages are never read. */
void hit_filter_init(struct hit_filter *hit_filter, uint16_t l1_slot, uint16_t tlb_slot);
/* Fills in the probes, and adds every load and store to @counts. */
void hit_filter_prepare(struct memref_block *block, struct access_counts *counts);

#endif
