/* What we do after one of the program's system calls. */
#ifndef SKIDLESS_ENGINE_THREADS_SYSCALL_EXIT_H
#define SKIDLESS_ENGINE_THREADS_SYSCALL_EXIT_H

#include "engine/threads/thread.h"

void syscall_exit(struct thread *thread, const struct syscall *call);

#endif
