/* What a thread did to memory: a memref for each access, beside the paths. Freestanding. */
#ifndef SKIDLESS_TRACE_ACCESS_H
#define SKIDLESS_TRACE_ACCESS_H

#include <stddef.h>

#include "trace/trace.h"

/* An access is its address, under a tag of 16 bits. */
#define TRACE_TAG_SHIFT	   48
#define TRACE_ADDRESS_MASK ((1ULL << TRACE_TAG_SHIFT) - 1)

enum trace_tag {
	TAG_SIZE_MASK = 0x3f, /* its bytes, less one */
	TAG_LOAD = 1 << 6,
	TAG_STORE = 1 << 7, /* beside TAG_LOAD, it reads and then writes */
	TAG_LOCKED = 1 << 8,
	TAG_PREFETCH = 1 << 9, /* a load that nothing waits for; with TAG_STORE, one for writing */
	/* Every byte from the address on. The next memref is not an access, but the number of
	 * bytes. */
	TAG_RANGE = 1 << 10,

	/* The top two bits classify an access, so that a fast path need test only those. */
	TAG_CLASS_SHIFT = 14,
	TAG_CLASS_READ = 0 << TAG_CLASS_SHIFT,	  /* just TAG_LOAD */
	TAG_CLASS_WRITE = 1 << TAG_CLASS_SHIFT,	  /* TAG_STORE, and perhaps TAG_LOAD */
	TAG_CLASS_UNUSUAL = 2 << TAG_CLASS_SHIFT, /* any other bit */
	TAG_CLASS_NONE = 3 << TAG_CLASS_SHIFT,
};

/* A memref that stands for no access, such as a lane that is masked off. */
#define TRACE_NO_ACCESS ((uint64_t)TAG_CLASS_NONE << TRACE_TAG_SHIFT)

struct access_counts {
	uint64_t loads, stores;
};

/* A call to a hooked function, as it returns. Hooked calls within it are left out. */
struct trace_return {
	size_t step;	   /* the one that the return ends */
	unsigned function; /* its index among the hooked ones */
	uint64_t arguments[3], result;
	uint64_t inner_argument; /* the first of the last hooked call that it made, for strdup() */
	uint64_t inner_result;	 /* that of the last call that it made, for posix_memalign() */
	uint64_t caller;	 /* the address that it returns to */
};

/* Paths in order. Each instruction has trace_insn.nr_memrefs of the @memrefs, in order too. */
struct trace_batch {
	const struct trace_step *steps;
	size_t count;
	const uint64_t *memrefs;
	size_t nr_memrefs;
	const struct trace_return *returns;
	size_t nr_returns;
	const struct trace_counts *counts; /* of all its paths, or NULL */
	bool is_warm_up;		   /* it trains caches and predictors, but is not counted */
};

#define TRACE_MAX_BATCH 512 /* steps */

#endif
