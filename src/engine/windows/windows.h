/* Schedules the windows of a run with a config.overhead. */
#ifndef SKIDLESS_ENGINE_WINDOWS_WINDOWS_H
#define SKIDLESS_ENGINE_WINDOWS_WINDOWS_H

#include "engine/threads/thread.h"

struct windows *windows_new(struct run *run, pid_t pid);
void windows_free(struct windows *windows);
/* Does what is due. Returns when to call it again, or UINT64_MAX once our memory is unmapped. */
uint64_t windows_run(struct windows *windows, uint64_t now);
/* Until when it pays to spin, so that a thread in a window never waits for us to wake; or 0. */
uint64_t windows_spin_until(const struct windows *windows);

#endif
