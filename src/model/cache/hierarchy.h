/* The caches and TLBs, which find the level that serves each access. They know nothing of time. */
#ifndef SKIDLESS_MODEL_CACHE_HIERARCHY_H
#define SKIDLESS_MODEL_CACHE_HIERARCHY_H

#include "arch/memory.h"
#include "trace/access.h"

#define LINE_BYTES (1 << CACHE_LINE_SHIFT)

struct memory_system; /* what the threads of a process share */
struct hierarchy;     /* what each has to itself */

/*
 * An access to one line. Most plain hits in L1 make no request. A split access makes two in a row,
 * and a range one for each line; an empty range makes one that has no facts.
 */
struct line_request {
	uint64_t access; /* as a memref of the trace */
	uint32_t memref; /* its index in the batch */
	uint32_t facts;	 /* enum access_fact: where its line and its page were found */
};

/* Why @geometry cannot be modelled, or NULL if it can. */
const char *memory_geometry_fault(const struct memory_geometry *geometry);

/* Copies @geometry. It lasts until it has been put and its last hierarchy has been freed. */
struct memory_system *memory_system_new(const struct memory_geometry *geometry);
const struct memory_geometry *memory_system_geometry(const struct memory_system *system);
void memory_system_put(struct memory_system *system);

/* @served gets the requests in order, some at a time. */
struct hierarchy *
hierarchy_new(struct memory_system *system,
	      void (*served)(void *user, const struct line_request *, size_t count), void *user);
/* Its lines go back to L3. */
void hierarchy_free(struct hierarchy *core);
/* Sets @all to the loads and stores. Returns false if it passed over a malformed memref. */
bool hierarchy_run(struct hierarchy *core, const uint64_t *memrefs, size_t count,
		   struct access_counts *all);

static inline bool access_is_split(uint64_t access)
{
	return access % LINE_BYTES + (access >> TRACE_TAG_SHIFT & TAG_SIZE_MASK) >= LINE_BYTES;
}

static inline bool access_writes(uint64_t access)
{
	return access >> TRACE_TAG_SHIFT & TAG_STORE;
}

#endif
