/* Starts a program under ptrace. */
#ifndef SKIDLESS_ENGINE_PROCESS_LAUNCH_H
#define SKIDLESS_ENGINE_PROCESS_LAUNCH_H

#include "engine/engine.h"
#include "engine/process/relay.h"

/*
 * Returns the program's pid, with the event of its exec still to be waited for unless it is to run
 * natively, or -1 if it did not start or is one that we cannot follow at all. Sets @randomised as
 * in struct engine_result.
 */
pid_t launch(const struct engine_config *config, struct relay *relay, bool *randomised,
	     struct error *error);

#endif
