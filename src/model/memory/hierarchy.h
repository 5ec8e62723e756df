/* The state of the caches and TLBs, and what the files that keep it share. */
#ifndef SKIDLESS_MODEL_MEMORY_HIERARCHY_H
#define SKIDLESS_MODEL_MEMORY_HIERARCHY_H

#include "model/memory/cache.h"
#include "model/memory/shortcut.h"
#include "model/processor.h"

#define LINE_TO_PAGE   (TLB_PAGE_SHIFT - CACHE_LINE_SHIFT)
#define LINES_PER_PAGE (1 << LINE_TO_PAGE)

#define NR_GROUPS      64 /* the snoop filter has a bit for each group of cores */
#define MAX_BUCKETS    (1 << 21)
#define MAX_REQUESTS   128
#define MAX_PREFETCHES 2 /* for each request */
#define HINT_BITS      10
#define STREAM_BITS    6

struct stream {
	uint64_t line;	/* the last that was asked for */
	int64_t step;	/* from the one before */
	uint64_t ahead; /* the last that was prefetched */
};

/* An access to one line that found no shortcut. */
struct request {
	uint64_t address;
	uint32_t word;	/* its index in the batch */
	uint16_t tag;	/* of that word */
	uint16_t facts; /* as far as they are known */
};

struct l3_request {
	uint64_t line;
	uint32_t request;
};

/* One core's private part. */
struct hierarchy {
	struct shortcut shortcuts[NR_SHORTCUTS];
	uint32_t clock;
	struct cache l1, l2, dtlb, stlb;
	uint64_t *shortcut_lines; /* by slot of the DTLB: those of its page that may have one */
	uint16_t page_hints[1 << HINT_BITS]; /* by a page's low bits: where in the DTLB it last was
					      */
	struct stream streams[1 << STREAM_BITS];

	/* The requests that wait, and the indices of those that each part has to see. */
	size_t nr_requests, nr_for_stlb, nr_for_l2, nr_for_l3;
	struct request requests[MAX_REQUESTS + 1];
	uint16_t for_stlb[MAX_REQUESTS], for_l2[MAX_REQUESTS];
	struct l3_request for_l3[MAX_REQUESTS * (1 + MAX_PREFETCHES)];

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
	uint32_t filter_width;
	unsigned filter_bits;
};

static inline uint64_t scramble(uint64_t value)
{
	return value * 0x9e3779b97f4a7c15;
}

/* ---- system.c ---- */

struct memory_system *memory_system_with(const struct memory_geometry *geometry,
					 enum vectors vectors);
void hierarchy_init(struct hierarchy *core, struct memory_system *system);
void hierarchy_release(struct hierarchy *core);
/* Keeps them from running over. */
void hierarchy_wind_clocks(struct hierarchy *core);

/* ---- near.c ---- */

/* Adds a request for the line of @address. There must be room. */
void near_access(struct hierarchy *core, uint64_t address, uint32_t word, unsigned tag);
void near_close_shortcuts(struct hierarchy *core, uint64_t line);

/* ---- far.c ---- */

/* Gives each request the facts about where its line and its page were found. */
void far_serve(struct hierarchy *core);
/* Brings @line into L2, unless it is there or in another core. */
void far_prefetch(struct hierarchy *core, uint64_t line);

/* ---- sharing.c ---- */

enum snoop {
	SNOOP_TO_LOOK,
	SNOOP_TO_READ,
	SNOOP_TO_WRITE,
};

/* The filter has a multiple of this many buckets, and at most MAX_BUCKETS. */
uint64_t sharing_filter_width(const struct memory_geometry *geometry);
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
