/* The program's signals. */
#ifndef SKIDLESS_ENGINE_THREADS_SIGNALS_H
#define SKIDLESS_ENGINE_THREADS_SIGNALS_H

#include "engine/threads/thread.h"

/* Handles a signal-delivery stop, and resumes the thread. */
void signals_deliver(struct thread *thread, int signal);
/* Unblocks what was held back in a storm. */
void signals_end_pause(struct thread *thread);

#endif
