/* Starts a program under ptrace. */
#ifndef SKIDLESS_ENGINE_PROCESS_LAUNCH_H
#define SKIDLESS_ENGINE_PROCESS_LAUNCH_H

#include "base/error.h"
#include "engine/process/relay.h"

/*
 * Returns the program's pid, with the event of its exec still to be waited for, or -1 if it did
 * not start or is one that we cannot follow at all. Sets @randomised as in struct engine_result.
 */
pid_t launch(char *const *argv, struct relay *relay, bool *randomised, struct error *error);

#endif
