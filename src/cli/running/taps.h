/* The files that show the driver at work: --driver-stats, --trace-msr and --raw-pebs. */
#ifndef SKIDLESS_CLI_RUNNING_TAPS_H
#define SKIDLESS_CLI_RUNNING_TAPS_H

#include "cli/options.h"
#include "cli/text_file.h"

struct taps {
	struct driver_stats stats;
	struct text_file files[NR_TAPS];
};

/* Has the request of @shared report to @taps, for the files that it names. */
void taps_connect(struct taps *taps, struct shared_options *shared);
/* Checks those files. Returns 0 or -1; either way @taps needs taps_close(). */
int taps_open(struct taps *taps, const struct shared_options *shared, struct error *error);
/* Returns 0 or -1. */
int taps_commit(struct taps *taps, struct error *error);
void taps_close(struct taps *taps);

#endif
