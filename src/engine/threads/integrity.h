/* Checks of the memory that we share with the program. What they find is in result.damage. */
#ifndef SKIDLESS_ENGINE_THREADS_INTEGRITY_H
#define SKIDLESS_ENGINE_THREADS_INTEGRITY_H

#include "engine/threads/thread.h"

/* For a thread that is in the cache, running or not. */
void integrity_check_thread(struct thread *thread);
void integrity_check_all(struct run *run);
/* After any damage, releases a stopped thread, or kills its process. */
void integrity_release(struct thread *thread);

#endif
