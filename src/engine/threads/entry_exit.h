/* Takes stopped threads into the cache and out of it. */
#ifndef SKIDLESS_ENGINE_THREADS_ENTRY_EXIT_H
#define SKIDLESS_ENGINE_THREADS_ENTRY_EXIT_H

#include "engine/threads/thread.h"

/* Resumes a thread that has a context, and whose next instruction has been translated. */
void thread_enter_cache(struct thread *thread);
/* Gives a stopped thread the registers of a native run, unless it has them. */
void thread_exit_cache(struct thread *thread, struct recovery *recovery);
/* The same for one whose registers are lost. */
void thread_abandon_cache(struct thread *thread);
/* Resumes a thread that stays in the cache, or that will stop again before it leaves the kernel. */
void thread_continue(struct thread *thread, int signal);

#endif
