/* The stops at which threads begin, exec and exit. Each resumes or ends its thread. */
#ifndef SKIDLESS_ENGINE_THREADS_FAMILY_H
#define SKIDLESS_ENGINE_THREADS_FAMILY_H

#include "engine/threads/thread.h"

/* Returns the child, unless it has gone. */
struct thread *family_clone(struct thread *parent);
void family_exec(struct run *run, pid_t pid);
/* Returns a child that it had no time to report, or NULL. */
struct thread *family_exit(struct thread *thread);

#endif
