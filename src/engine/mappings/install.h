/* Our memory in an address space. A @tracee is one of its threads, and is stopped. */
#ifndef SKIDLESS_ENGINE_MAPPINGS_INSTALL_H
#define SKIDLESS_ENGINE_MAPPINGS_INSTALL_H

#include "engine/mappings/space.h"

/* For a space that has these @maps, and nothing of ours unless it @is_copy of one that had. */
enum fallback_cause install_memory(struct space *space, struct tracee *tracee,
				   const struct maps *maps, bool is_copy);
/* No thread may be in the cache for these two. The first returns false if a filter forbids it. */
bool install_remove(struct space *space, struct tracee *tracee);
enum fallback_cause install_empty_cache(struct space *space, struct tracee *tracee);

/* For system calls from the cache. */
struct injector install_injector(struct space *space, struct tracee *tracee);
/* Why such calls have failed with @error, in the user's terms. */
enum fallback_cause install_failure(struct tracee *tracee, long error);

/* Whether @maps still hold all of our memory, as they do not after an exec. */
bool install_is_in(const struct space *space, const struct maps *maps);
bool install_overlaps(const struct space *space, uint64_t start, uint64_t size);
/* Whether it takes no more than its share of this RLIMIT_AS. */
bool install_fits(const struct space *space, uint64_t limit);

/* The memory of another run. install_memory() unmaps it if it is abandoned. */
enum leftovers {
	LEFTOVERS_NONE,
	LEFTOVERS_OWNED,
	LEFTOVERS_OCCUPIED,
	LEFTOVERS_ABANDONED,
};

/* The thread need not be stopped. */
enum leftovers install_leftovers(pid_t tid, const struct maps *maps);

#endif
