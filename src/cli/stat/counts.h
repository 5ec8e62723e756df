/* What `stat` found, and the three ways to print it. docs/commands.md describes them. */
#ifndef SKIDLESS_CLI_STAT_COUNTS_H
#define SKIDLESS_CLI_STAT_COUNTS_H

#include <stdio.h>

#include "cli/stat/series.h"
#include "measure/run.h"

struct counts {
	const struct stat_options *options;
	const char *reason; /* as in struct pmu_choice */
	bool repeated;	    /* several runs were asked for, so that the spread is shown */
	int status;	    /* of the first run that did not succeed, as waitpid() gives it */
	struct series wall_ns;
	struct series events[RUN_MAX_EVENTS];
	struct stat_count times[RUN_MAX_EVENTS]; /* summed over the runs; without the counts */
	struct engine_fallbacks fallbacks;	 /* summed over the runs */
	bool randomised, used_geometry, saw_region;
	const struct stat_thread *threads;
	size_t nr_threads;
};

/* A table that @stands_alone, away from our warnings, lists what ran natively itself. */
void counts_print_table(FILE *to, const struct counts *counts, bool stands_alone);
void counts_print_columns(FILE *to, const struct counts *counts, const char *separator);
void counts_print_json(FILE *to, const struct counts *counts);

#endif
