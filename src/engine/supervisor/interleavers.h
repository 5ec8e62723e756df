/* Drives the interleaver of each process, in ENGINE_MEMORY. */
#ifndef SKIDLESS_ENGINE_SUPERVISOR_INTERLEAVERS_H
#define SKIDLESS_ENGINE_SUPERVISOR_INTERLEAVERS_H

#include "engine/threads/thread.h"

/* Delivers what is ready. Returns when to call it again if no bell rings, or UINT64_MAX. */
uint64_t interleavers_advance(struct run *run, uint64_t now);

#endif
