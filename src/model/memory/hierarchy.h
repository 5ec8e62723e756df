/* The state of the caches and TLBs, and what the files that keep it share. */
#ifndef SKIDLESS_MODEL_MEMORY_HIERARCHY_H
#define SKIDLESS_MODEL_MEMORY_HIERARCHY_H

#include "model/memory/cache.h"
#include "model/processor.h"

#define LINE_BYTES     (1 << CACHE_LINE_SHIFT)
#define LINE_TO_PAGE   (TLB_PAGE_SHIFT - CACHE_LINE_SHIFT)
#define LINES_PER_PAGE (1 << LINE_TO_PAGE)

#define SHORTCUT_BITS 11 /* of a line's number, which choose its shortcut */
#define NR_CLASSES    4
#define CLASS_SHIFT   (TRACE_TAG_SHIFT + TAG_CLASS_SHIFT)
#define NO_SHORTCUT   1 /* a key that nothing matches */

#define NR_GROUPS   64 /* the snoop filter has a bit for each group of cores */
#define STREAM_BITS 6

/* Says that an access of this class to this line hits L1 and the DTLB, and changes only ages. */
struct shortcut {
	uint64_t key; /* a word of the trace, less all but its class and line */
	uint32_t l1_slot, tlb_slot;
};

struct stream {
	uint64_t line; /* the last that was asked for */
	int64_t step;  /* from the one before */
};

/* One core's private part. L2 has every line of L1, and keeps its state. */
struct hierarchy {
	struct shortcut shortcuts[NR_CLASSES << SHORTCUT_BITS];
	uint32_t clock;
	struct cache l1, l2, dtlb, stlb;
	uint32_t *l2_slots;	  /* by slot of L1 */
	uint64_t *shortcut_lines; /* by slot of the DTLB: those of its page that may have one */
	struct stream streams[1 << STREAM_BITS];

	struct memory_system *system;
	unsigned group;
	struct hierarchy *next; /* in its group */
};

struct memory_system {
	struct memory_geometry geometry;
	enum vectors vectors;
	unsigned nr_users;

	struct cache l3; /* zeros if there is none */
	uint32_t clock;

	struct hierarchy *groups[NR_GROUPS];
	unsigned nr_cores;
	uint64_t *filter; /* NULL until there are two cores at once; see sharing.c */
	unsigned filter_bits;
};

static inline uint64_t scramble(uint64_t value)
{
	return value * 0x9e3779b97f4a7c15;
}

/* ---- hierarchy.c ---- */

void hierarchy_init(struct hierarchy *core, struct memory_system *system);
void hierarchy_release(struct hierarchy *core);
/* To be called once in a batch, and once in a line of a range, so that its clock does not run over.
 */
void hierarchy_wind_clock(struct hierarchy *core);
/* Returns the facts about where the line and its page were found. */
unsigned hierarchy_access(struct hierarchy *core, uint64_t line, bool writes);
/* Brings @line into L2, unless it is there or in another core. */
void hierarchy_prefetch(struct hierarchy *core, uint64_t line);
/* Another core takes the line in @slot of L2, or a copy of it. */
void hierarchy_yield(struct hierarchy *core, uint32_t slot);
void hierarchy_share(struct hierarchy *core, uint32_t slot);

/* ---- system.c ---- */

struct memory_system *memory_system_with(const struct memory_geometry *geometry,
					 enum vectors vectors);
/* Puts @line in L3, and returns whether it was there. */
bool l3_use(struct memory_system *system, uint64_t line);

/* ---- sharing.c ---- */

enum snoop {
	SNOOP_TO_LOOK,
	SNOOP_TO_READ,
	SNOOP_TO_WRITE,
};

void sharing_join(struct hierarchy *core);
void sharing_leave(struct hierarchy *core);
void sharing_release(struct memory_system *system);
/*
 * Asks the other cores for @line, which @core is about to hold; there must be a filter. Returns
 * ACCESS_SNOOP_HITM, ACCESS_SNOOP_HIT or 0.
 */
unsigned sharing_snoop(struct hierarchy *core, uint64_t line, enum snoop purpose);

/* ---- prefetcher.c ---- */

/* @line was asked for, and would not have been in L2 without the prefetcher. */
void prefetcher_follow(struct hierarchy *core, uint64_t line);

#endif
