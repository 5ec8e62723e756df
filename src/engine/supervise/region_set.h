/* The regions of an address space, in a balanced tree. No operation visits more than it must. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_REGION_SET_H
#define SKIDLESS_ENGINE_SUPERVISE_REGION_SET_H

#include <sys/mman.h>
#include <sys/queue.h>

#include "engine/engine.h"
#include "engine/translate/unit.h"

/* Memory that is executable, or was until mprotect(), and is likely to be again. */
struct region {
	struct engine_mapping mapping; /* owns its path */
	bool pristine;		       /* it still holds what its file does */
	bool is_provisional; /* its unit is not fluid, though it may be replaced between windows */
	struct unit *unit;   /* NULL until code in it is wanted */
	LIST_ENTRY(region) in_all;
};

/* Zero is empty. It may not be moved once it is in use. */
struct region_set {
	void *tree;
	LIST_HEAD(, region) all; /* in no order */
};

#define FOR_EACH_REGION(region, set) LIST_FOREACH(region, &(set)->all, in_all)

/* Adds the part of @whole from @start to @end, which no region may overlap. It has no unit. */
struct region *region_set_add(struct region_set *set, const struct engine_mapping *whole,
			      uint64_t start, uint64_t end);
void region_set_remove(struct region_set *set, struct region *region);
void region_set_clear(struct region_set *set);

/* The lowest, and the highest, that overlaps a range; or NULL. */
struct region *region_set_first(const struct region_set *set, uint64_t start, uint64_t end);
struct region *region_set_last(const struct region_set *set, uint64_t start, uint64_t end);
/* The executable one that holds @pc, or NULL. */
struct region *region_at(const struct region_set *set, uint64_t pc);

#endif
