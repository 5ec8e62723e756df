/* The files that diff takes, each turned into a result. */
#ifndef SKIDLESS_CLI_DIFF_INPUT_H
#define SKIDLESS_CLI_DIFF_INPUT_H

#include <stdio.h>

#include "cli/reading/input.h"
#include "profile/comparison.h"

#define HOST_ISA  "host"	  /* that of a run without --isa */
#define WHOLE_RUN "the whole run" /* without --regions */

/* Fills in @result, which has its name, with strings from @names. Returns 0 or -1. */
int diff_read_counts(FILE *file, struct strings *names, struct result *result, struct error *error);
/* The same from an open @input. */
void diff_read_recording(struct input *input, struct strings *names, struct result *result);

#endif
