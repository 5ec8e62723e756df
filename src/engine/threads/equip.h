/* Gives a stopped thread what it needs to run in the cache. */
#ifndef SKIDLESS_ENGINE_THREADS_EQUIP_H
#define SKIDLESS_ENGINE_THREADS_EQUIP_H

#include "engine/threads/thread.h"

/* Its process has these @maps. Returns why it gets no space, or NO_FALLBACK. */
enum fallback_cause equip_with_new_space(struct thread *thread, const struct maps *maps);
/* Gives it the space and the context that it lacks, or releases its process. */
void equip_thread(struct thread *thread);
/* Replaces the full cache of its space, in which no thread may be, or evicts the space. */
void equip_with_new_cache(struct thread *thread);

#endif
