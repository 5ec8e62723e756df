/* Our own process around a run: its standard streams, its signals and how it ends. */
#ifndef SKIDLESS_CLI_PROCESS_H
#define SKIDLESS_CLI_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "engine/engine.h"

/* A command that runs a program keeps to the last three, as env(1) does. */
enum {
	EXIT_USAGE = 2,
	EXIT_OUR_FAILURE = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NO_PROGRAM = 127,
};

/* Call it before opening any file. A program that we start inherits none of its effects. */
void process_prepare(void);
/* The signal that asked us to stop while no program was running, or 0. */
int process_interrupted(void);

/* Both tell the user that the @results, such as "counts", lack what ran natively. */
void process_warn_of_gap(const char *results, const char *what);
void process_warn_of_fallbacks(const char *results, const struct engine_fallbacks *fallbacks);
void process_warn_of_randomisation(void);
void process_warn_of_no_region(void);

/* Each of these returns our exit status. */
int process_fail(const struct error *error, char *const *program);
int process_flush_output(void);
/* Does not return if the waitpid() @status is death by a signal. */
int process_end_like(int status);

#endif
