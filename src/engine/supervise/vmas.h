/* What vmas.c shows to modules.c alone. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_VMAS_H
#define SKIDLESS_ENGINE_SUPERVISE_VMAS_H

#include "engine/supervise/supervisor.h"

/* Writable, shared or anonymous code. The last is a JIT's, which will make it writable again. */
bool vma_is_generated(const struct space *space, const struct vma *vma);
/* How its mutable module sees the VMAs. */
struct extents vmas_extents(const struct space *space);
/* The one that holds @pc, for which the kernel is asked if need be; or NULL. */
struct vma *vmas_find(struct thread *thread, uint64_t pc);
/* Translations have become stale: has the lookup tables emptied, and other threads leave them. */
void vmas_invalidate(const struct thread *thread);

#endif
