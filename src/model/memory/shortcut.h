/* Shortcuts: a direct-mapped table of the accesses that are known to hit L1 and the DTLB. */
#ifndef SKIDLESS_MODEL_MEMORY_SHORTCUT_H
#define SKIDLESS_MODEL_MEMORY_SHORTCUT_H

#include "arch/memory.h"
#include "trace/access.h"

#define LINE_BYTES (1 << CACHE_LINE_SHIFT)

#define SHORTCUT_BITS 12 /* of a line's number, which choose its shortcut in each class */
#define SPLIT_SHIFT   (SHORTCUT_BITS + 2) /* a split access has this bit in its index */
#define NR_SHORTCUTS  (2 << SPLIT_SHIFT)  /* most are never opened, and take no room */

/* An access that matches changes nothing but the ages of these two slots. */
struct shortcut {
	uint32_t key; /* odd, or 0 if it is closed */
	uint16_t l1_slot, tlb_slot;
};

/* A word of the trace, made ready to be looked up. */
struct probe {
	uint32_t key, index;
};

/* Only the class of @tag matters. */
static inline uint32_t shortcut_index(uint32_t tag, uint32_t line)
{
	return tag >> TAG_CLASS_SHIFT << SHORTCUT_BITS | line % (1 << SHORTCUT_BITS);
}

/* Bits 16 to 47 of the address. The lowest is free, as the index has it too. */
static inline uint32_t shortcut_key(uint64_t line)
{
	return line >> (16 - CACHE_LINE_SHIFT) | 1;
}

/* Ends them with one that fails. */
void probes_make(struct probe *probes, const uint64_t *words, size_t count);

#endif
