/* Lets a thread finish a transfer by itself, if we detach while repairing it. */
#ifndef SKIDLESS_ENGINE_THREADS_TRAMPOLINE_H
#define SKIDLESS_ENGINE_THREADS_TRAMPOLINE_H

#include "engine/threads/thread.h"

void trampoline_finish_transfer(struct thread *thread);

#endif
