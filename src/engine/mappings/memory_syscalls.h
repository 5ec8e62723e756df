/* The system calls that change an address space. */
#ifndef SKIDLESS_ENGINE_MAPPINGS_MEMORY_SYSCALLS_H
#define SKIDLESS_ENGINE_MAPPINGS_MEMORY_SYSCALLS_H

#include "engine/mappings/space.h"

/* For any @call that has returned. */
void memory_syscalls_finish(struct space *space, const struct syscall *call);

#endif
