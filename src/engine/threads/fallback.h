/* Keeps account of what ran natively: in which process, why, and for how much CPU time. */
#ifndef SKIDLESS_ENGINE_THREADS_FALLBACK_H
#define SKIDLESS_ENGINE_THREADS_FALLBACK_H

#include "engine/threads/thread.h"

/* It has run, or is about to run, instructions that we will not see. NO_FALLBACK does nothing. */
void fallback_note(struct thread *thread, enum fallback_cause cause);
/* Before it ends, is detached or changes programs. */
void fallback_flush(struct thread *thread);

/* Does what is due. Returns when to call it again, or UINT64_MAX. */
uint64_t fallback_poll(struct run *run, uint64_t now);
/* Completes the result, once no thread is left. */
void fallback_finish(struct run *run);

#endif
