/* Blocking calls that a stop has disturbed. The thread is stopped, with native registers. */
#ifndef SKIDLESS_ENGINE_THREADS_BLOCKING_H
#define SKIDLESS_ENGINE_THREADS_BLOCKING_H

#include "engine/threads/thread.h"

/* A call has begun at @tsc, or just now if that is no time of this run. */
void blocking_start_clock(struct thread *thread, uint64_t tsc);
/* Restarts a call that failed with EINTR, unless a handler runs. */
void blocking_restart(struct thread *thread);
/* Leaves a call as it has ended, for job control does that to it natively too. */
void blocking_accept(struct thread *thread);
/* Whether it has just come out of a call that did less than it was asked to. */
bool blocking_fell_short(const struct thread *thread);
/* If so, and there is time left, makes the rest of that call the thread's next instruction. */
void blocking_continue(struct thread *thread);
/* Undoes that, and adds up the results. Returns true if the rest is complete. */
bool blocking_fold(struct thread *thread);
/* At the entry of a native call. */
void blocking_begin(struct thread *thread);
/* At its exit. */
void blocking_end(struct thread *thread);

#endif
