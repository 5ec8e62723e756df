/* What regions.c shows to units.c alone. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_REGIONS_H
#define SKIDLESS_ENGINE_SUPERVISE_REGIONS_H

#include "engine/supervise/supervisor.h"

/* Writable, shared or anonymous code. The last is a JIT's, which will make it writable again. */
bool region_is_generated(const struct space *space, const struct region *region);
/* How its fluid unit sees the regions. */
struct extents regions_extents(const struct space *space);
/* The one that holds @pc, for which the kernel is asked if need be; or NULL. */
struct region *regions_find(struct thread *thread, uint64_t pc);
/* Translations have become stale: has the lookup tables emptied, and other threads leave them. */
void regions_invalidate(const struct thread *thread);

#endif
