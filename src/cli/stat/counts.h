/* What `stat` found, and the three ways to print it. docs/commands.md describes them. */
#ifndef SKIDLESS_CLI_STAT_COUNTS_H
#define SKIDLESS_CLI_STAT_COUNTS_H

#include <jansson.h>
#include <stdio.h>

#include "cli/stat/series.h"
#include "measure/measure.h"

struct counts {
	const struct measurement *measurement;
	bool repeated; /* several runs were asked for, so that the spread is shown */
	int status;    /* of the first run that did not succeed, as waitpid() gives it */
	struct series wall_ns;
	struct series events[MEASURE_MAX_EVENTS];
	/* Of all runs: mean counts, summed times and fallbacks, and the last run's threads. */
	struct measure_result all;
};

/* A table that @stands_alone in a file lacks our warnings, so it lists what ran natively. */
void counts_print_table(FILE *to, const struct counts *counts, bool stands_alone);
void counts_print_columns(FILE *to, const struct counts *counts, const char *separator);
void counts_print_json(FILE *to, const struct counts *counts);
/* An object for each cause, with its processes. */
json_t *counts_fallbacks_to_json(const struct engine_fallbacks *fallbacks);

#endif
