/* Writes a space's struct region_table, which is what the runtime knows of its regions. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_REGION_TABLE_H
#define SKIDLESS_ENGINE_SUPERVISE_REGION_TABLE_H

#include "engine/supervise/space.h"

/* Has the runtime report system calls that touch a range. */
void region_table_watch(const struct space *space, uint64_t start, uint64_t end);
/* For a region whose unit is not fluid. Publishes it, unless it is there already. */
void region_table_add(struct space *space, const struct region *region);
/* The runtime sees this at the next region_table_publish(). */
void region_table_remove(struct space *space, const struct region *region);
void region_table_publish(struct space *space);
/* Writes all of it, over whatever is there, and has the lookup tables emptied. */
void region_table_rewrite(struct space *space);

#endif
