/* An address space of the program, and the memory that we have put in it. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_SPACE_H
#define SKIDLESS_ENGINE_SUPERVISE_SPACE_H

#include "engine/process/maps.h"
#include "engine/process/tracee.h"
#include "engine/translate/cache.h"

/* Executable memory. */
struct region {
	struct engine_mapping mapping; /* owns its path */
	bool pristine;		       /* it still holds what its file does */
	bool is_provisional; /* its unit is not fluid, though it may be replaced between windows */
	struct unit *unit;   /* NULL until code in it is wanted */
};

/* Contexts, end to end. */
struct context_block {
	struct segment segment;
	uint64_t address;
};

struct space {
	unsigned users; /* threads, and in windows its process */
	struct cache *cache;
	int memory;    /* its /proc/PID/mem */
	bool is_full;  /* no thread may enter the cache until it has been replaced */
	bool is_alone; /* in windows: it has one thread, so nothing changes unseen within a window
			*/
	bool evicted;  /* no thread may enter the cache */
	bool unmapped; /* and our memory is gone */

	VECTOR(struct region) regions; /* sorted */
	struct unit *fluid;	       /* for all regions whose code can change, or NULL */
	uint32_t sequence, epoch;      /* as in struct region_table */
	bool unsure; /* since it was forked, its mappings or its lookup tables may be out of date */

	uint64_t heap_start, heap_end; /* by the results of brk(); 0 until the first */

	VECTOR(struct context_block) blocks;
	VECTOR(struct context *) spare_contexts;
	uint64_t next_block;
};

/*
 * Those that can fail return NULL and say why in @miss. Each @tracee is a thread of the space, in
 * a stop from which tracee_inject() may be called. The caller is a new space's first user.
 */

/* For a process that has these @maps, and nothing of ours unless it @is_copy of one that had. */
struct space *space_new(struct tracee *tracee, const struct maps *maps, struct cache *cache,
			const struct segment *doorbell, bool is_copy, enum engine_miss *miss);
struct space *space_fork(const struct space *parent, pid_t child, enum engine_miss *miss);
struct space *space_get(struct space *space);
void space_put(struct space *space);
/* Whether @maps still hold all of our memory, as they do not after an exec. */
bool space_is_in(const struct space *space, const struct maps *maps);

struct context *space_take_context(struct space *space, struct tracee *tracee,
				   enum engine_miss *miss);
/* Where the program sees it. The copy in the context itself cannot be trusted. */
uint64_t space_context_address(const struct space *space, const struct context *context);
void space_return_context(struct space *space, struct context *context);

/* The memory of another run. space_new() clears it away if it is abandoned. */
enum leftovers {
	LEFTOVERS_NONE,
	LEFTOVERS_OWNED,
	LEFTOVERS_OCCUPIED,
	LEFTOVERS_ABANDONED,
};

/* @tracee need not be stopped. */
enum leftovers space_leftovers(const struct tracee *tracee, const struct maps *maps);

/* Maps an empty cache over the old one, which no thread may be using. Returns false if it cannot.
 */
bool space_replace_cache(struct space *space, struct tracee *tracee,
			 const struct engine_config *config);

/* Takes our memory out of an evicted space, which no thread may be using. */
void space_unmap(struct space *space, struct tracee *tracee);

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size);

/* The size of cache for a process whose RLIMIT_AS is @limit, or 0 if it has room for none. */
size_t space_cache_size(uint64_t limit);

#endif
