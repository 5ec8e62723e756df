/* Starts a program under ptrace. */
#ifndef SKIDLESS_PROCESS_LAUNCH_H
#define SKIDLESS_PROCESS_LAUNCH_H

#include "base/error.h"
#include "process/relay.h"

/*
 * Returns the program's pid, or -1 if it did not start or cannot be traced at all. With
 * @stays_traced, the event of its exec is still to be waited for, and @randomised says whether the
 * system refused to turn address randomisation off.
 */
pid_t launch(char *const *argv, bool stays_traced, struct relay *relay, bool *randomised,
	     struct error *error);

#endif
