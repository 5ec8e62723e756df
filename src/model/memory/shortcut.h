/* Shortcuts: a direct-mapped table of the accesses that are known to hit L1 and the DTLB. */
#ifndef SKIDLESS_MODEL_MEMORY_SHORTCUT_H
#define SKIDLESS_MODEL_MEMORY_SHORTCUT_H

#include "model/passage.h"

#define LINE_BYTES (1 << CACHE_LINE_SHIFT)

#define NR_SHORTCUT_LINES 4096
#define KEY_SHIFT	  16	     /* the next 32 bits of an address are its key */
#define CLOSED_KEY	  (1U << 31) /* that of no canonical address */
#define MAX_PROBES	  512	     /* at a time, so that they stay in the host's L1 */

/* An access that matches changes nothing but the ages of these two slots. */
struct shortcut {
	uint32_t key;
	uint16_t l1_slot, tlb_slot;
};

/* Both are for the same line, but the second is closed until that has been modified. */
struct shortcut_pair {
	_Alignas(16) struct shortcut read;
	struct shortcut write;
};

struct shortcuts {
	struct shortcut_pair of_line[NR_SHORTCUT_LINES];
	struct shortcut_pair closed;  /* for splits and unusual accesses */
	struct shortcut_pair nothing; /* always open, for TRACE_NO_ACCESS */
};

/* Some words of a batch. The probe of each is the offset of its shortcut. */
struct block {
	_Alignas(64) uint32_t probes[MAX_PROBES];
	const uint64_t *words;
	size_t first; /* the index of the first in the batch */
	size_t count;
};

static inline uint32_t shortcut_key(uint64_t line)
{
	return line >> (KEY_SHIFT - CACHE_LINE_SHIFT);
}

/* A struct shortcut, to be written with one store. */
static inline uint64_t shortcut_of(uint32_t key, uint64_t l1_slot, uint64_t tlb_slot)
{
	return key | l1_slot << 8 * offsetof(struct shortcut, l1_slot) |
	       tlb_slot << 8 * offsetof(struct shortcut, tlb_slot);
}

/* @l1_slot and @tlb_slot are those whose ages mean nothing. */
void shortcuts_init(struct shortcuts *shortcuts, uint16_t l1_slot, uint16_t tlb_slot);
/* Fills in the probes, and adds every load and store to @plain. */
void block_prepare(struct block *block, struct plain_accesses *plain);

#endif
