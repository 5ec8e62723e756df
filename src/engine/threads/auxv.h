/* The auxiliary vector that the kernel leaves on a new program's stack. */
#ifndef SKIDLESS_ENGINE_THREADS_AUXV_H
#define SKIDLESS_ENGINE_THREADS_AUXV_H

#include "engine/isa.h"
#include "process/tracee.h"

/* Makes it describe @isa. The thread has stopped in an exec, and its registers are loaded. */
void auxv_show_isa(const struct tracee *tracee, const struct isa *isa);

#endif
