/* The state of the caches and TLBs, and what the files that keep it share. */
#ifndef SKIDLESS_MODEL_CACHE_INTERNAL_H
#define SKIDLESS_MODEL_CACHE_INTERNAL_H

#include "model/cache/cache.h"
#include "model/cache/hit_filter.h"
#define LINE_TO_PAGE   (TLB_PAGE_SHIFT - CACHE_LINE_SHIFT)
#define LINES_PER_PAGE (1 << LINE_TO_PAGE)

#define NR_GROUPS      64 /* the snoop filter has a bit for each group of cores */
#define MAX_BUCKETS    (1 << 21)
#define MAX_REQUESTS   128
#define MAX_PREFETCHES 2 /* for each request */
#define HINT_BITS      10
#define STREAM_BITS    6

struct prefetch_stream {
	uint64_t line;	/* the last that was asked for */
	int64_t step;	/* from the one before */
	uint64_t ahead; /* the last that was prefetched */
};

struct l3_request {
	uint64_t line;
	uint32_t request;
};

/* One core's private part. */
struct hierarchy {
	struct hit_filter hit_filter;
	uint32_t clock; /* for LRU: it counts accesses */
	struct cache l1, l2, dtlb, stlb;
	uint64_t *filtered_lines; /* by slot of the DTLB: the lines of its page that may be in
					 the hit filter */
	uint16_t page_hints[1 << HINT_BITS]; /* by a page's low bits: its last slot in the DTLB */
	struct prefetch_stream streams[1 << STREAM_BITS];

	/* The requests that wait, and the indices of those that each part has to see. */
	size_t nr_requests, nr_for_stlb, nr_for_l2, nr_for_l3;
	struct line_request requests[MAX_REQUESTS + 1];
	uint16_t for_stlb[MAX_REQUESTS], for_l2[MAX_REQUESTS];
	struct l3_request for_l3[MAX_REQUESTS * (1 + MAX_PREFETCHES)];

	void (*served)(void *user, const struct line_request *requests, size_t count);
	void *user;
	uint64_t longest_range; /* in bytes */

	struct memory_system *system;
	unsigned group;
	struct hierarchy *next; /* in its group */
};

struct memory_system {
	struct memory_geometry geometry;
	enum vectors vectors;
	unsigned nr_users;

	struct cache l3; /* zeros if there is none */

	struct hierarchy *groups[NR_GROUPS];
	unsigned nr_cores;
	uint64_t *snoop_filter; /* NULL until there are two cores at once; see coherence.c */
	uint32_t filter_width;
	unsigned filter_bits;
};

static inline uint64_t access_line_of(uint64_t access)
{
	return (access & TRACE_ADDRESS_MASK) >> CACHE_LINE_SHIFT;
}

_Static_assert(LINE_MODIFIED == 1, "access_writes() serves as that flag");

/* ---- hierarchy.c ---- */

struct memory_system *memory_system_with(const struct memory_geometry *geometry,
					 enum vectors vectors);

/* ---- l1.c ---- */

/*
 * Takes the memrefs from @next on, and adds requests. Returns where it stopped: at the end, at a
 * memref that is split or unusual, or because there is no more room.
 */
size_t l1_run(struct hierarchy *core, const struct memref_block *block, size_t next);
/* Adds a request for the first line of @access. There must be room. */
void l1_access(struct hierarchy *core, uint64_t access, uint32_t memref);
void l1_invalidate_filter(struct hierarchy *core, uint64_t line);

/* ---- outer.c ---- */

/* Gives each request the facts about where its line and its page were found. */
void outer_serve(struct hierarchy *core);

/* ---- coherence.c ---- */

enum snoop {
	SNOOP_TO_PROBE, /* changes nothing */
	SNOOP_TO_READ,
	SNOOP_TO_WRITE,
};

/* The filter has a multiple of this many buckets, and at most MAX_BUCKETS. */
uint64_t coherence_filter_width(const struct memory_geometry *geometry);
void coherence_join(struct hierarchy *core);
void coherence_leave(struct hierarchy *core);
void coherence_release(struct memory_system *system);
/*
 * Asks the other cores for @line, which @core is about to hold; there must be a filter. Returns
 * ACCESS_SNOOP_HITM, ACCESS_SNOOP_HIT or 0.
 */
unsigned coherence_snoop(struct hierarchy *core, uint64_t line, enum snoop purpose);

/* ---- prefetcher.c ---- */

/*
 * @line was asked for, and would not have been in L2 without the prefetcher. Returns how many lines
 * are @wanted there now.
 */
size_t prefetcher_follow(struct hierarchy *core, uint64_t line, uint64_t wanted[MAX_PREFETCHES]);

#endif
