/* From a recording to the caller's samples. */
#ifndef SKIDLESS_LIBRARY_SAMPLES_H
#define SKIDLESS_LIBRARY_SAMPLES_H

#include <skidless.h>
#include <stdio.h>

#include "perfdata/read/recording.h"

/* Sends them all, or as many as the caller listens to. */
void samples_send(struct recording *recording, const struct skidless_read_options *options,
		  FILE *caller);

#endif
