/* What regions.c shows to units.c alone. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_REGIONS_H
#define SKIDLESS_ENGINE_SUPERVISE_REGIONS_H

#include "engine/supervise/supervisor.h"

/* Writable, shared or anonymous code. The last is a JIT's, which will make it writable again. */
bool mapping_is_generated(const struct engine_mapping *mapping);
/* The one that holds @pc, or NULL. */
struct region *region_at(const struct space *space, uint64_t pc);
/* Shows the regions of a thread's space to the runtime. */
void regions_publish(const struct thread *thread, bool drops_code);

#endif
