/* Signals that kill a process. */
#ifndef SKIDLESS_ENGINE_THREADS_FATAL_H
#define SKIDLESS_ENGINE_THREADS_FATAL_H

#include "engine/threads/thread.h"

/* It has sent @signal to what it knows as @id: a thread, a process, or any if that is below 1. */
void fatal_after_sending(struct thread *thread, pid_t id, int signal);
/* As syscall_entry(), for an exit or an exec. */
bool fatal_allows_leaving(struct thread *thread);
bool fatal_must_wait(struct thread *thread);

#endif
