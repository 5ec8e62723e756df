/* Takes over a program that is running. */
#ifndef SKIDLESS_ENGINE_THREADS_ATTACH_H
#define SKIDLESS_ENGINE_THREADS_ATTACH_H

#include "engine/threads/thread.h"

/* Returns 0 if nothing of an earlier run is in the way in a process, or -1 and the cause. */
int attach_check_room(pid_t pid, struct error *error);
/* Interrupts a thread that tracee_seize() has just taken. */
void attach_stop(struct thread *thread);
/* Traces every thread of a process that is running. */
void attach_process(struct run *run, pid_t pid);

#endif
