/* Decides what a stopped thread does next. */
#ifndef SKIDLESS_ENGINE_THREADS_RESUME_H
#define SKIDLESS_ENGINE_THREADS_RESUME_H

#include "engine/threads/thread.h"

/* Takes it out of THREAD_STOPPED: into the cache if it can go there. This may free it. */
void thread_resume(struct thread *thread);
void threads_resume_parked(struct run *run);

#endif
