/* What is left of the program once its first process has ended. */
#ifndef SKIDLESS_ENGINE_SUPERVISOR_ORPHANS_H
#define SKIDLESS_ENGINE_SUPERVISOR_ORPHANS_H

#include "engine/threads/thread.h"

struct orphans {
	uint64_t since, last_awake, next_look;
};

/* Whether they are worth following until @next_look. */
bool orphans_are_active(struct orphans *orphans, const struct run *run, uint64_t now);

#endif
