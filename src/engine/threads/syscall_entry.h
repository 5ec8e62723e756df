/* What we do before one of the program's system calls. */
#ifndef SKIDLESS_ENGINE_THREADS_SYSCALL_ENTRY_H
#define SKIDLESS_ENGINE_THREADS_SYSCALL_ENTRY_H

#include "engine/threads/thread.h"

/* Returns false if the thread must first stop before the call's instruction. */
bool syscall_entry(struct thread *thread, const struct syscall *call);

#endif
