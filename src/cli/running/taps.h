/* The files that show the driver at work: --driver-stats, --trace-msr and --raw-pebs. */
#ifndef SKIDLESS_CLI_RUNNING_TAPS_H
#define SKIDLESS_CLI_RUNNING_TAPS_H

#include "cli/options.h"
#include "cli/text_file.h"
#include "measure/run.h"

struct taps {
	struct run_taps run;
	struct text_file files[NR_TAPS];
};

/* Checks the files that @shared names. Returns 0 or -1; either way @taps needs taps_close(). */
int taps_open(struct taps *taps, const struct shared_options *shared, struct error *error);
/* Returns 0 or -1. */
int taps_commit(struct taps *taps, struct error *error);
void taps_close(struct taps *taps);

#endif
