/* Chooses between the model and the hardware, and runs a measurement on either. */
#ifndef SKIDLESS_MEASURE_MEASURE_H
#define SKIDLESS_MEASURE_MEASURE_H

#include "measure/run.h"

enum pmu {
	PMU_AUTO,
	PMU_HARDWARE,
	PMU_MODEL,
};

#define PMU_VARIABLE "SKIDLESS_PMU"

/* Reads the @text of @option, or if that is NULL the variable. Returns 0 or -1. */
int measure_read_pmu(enum pmu *pmu, const char *option, const char *text, struct error *error);

struct pmu_choice {
	enum pmu pmu;
	char reason[256]; /* why the other was not taken; "" unless that was tried first */
};

/*
 * Calls @prepare for @wish. For PMU_AUTO it does so for @first, and then if need be for the other.
 * @prepare returns 0, -1 or HOST_NO_PMU. Returns 0 or -1.
 */
int measure_choose(struct pmu_choice *choice, enum pmu wish, enum pmu first,
		   int (*prepare)(void *user, enum pmu pmu, struct error *error), void *user,
		   struct error *error);

/* Which to try first for counting @events: the model, whose counts repeat, if it is of any use. */
enum pmu measure_first_for_counts(const struct event_list *events);

/* Each checks the options for the back end that they name, and returns as @prepare above does. */
int measure_prepare_stat(const struct stat_options *options, struct error *error);
int measure_prepare_record(const struct record_options *options, struct error *error);

/* As run_stat() and run_record(), on either back end. */
int measure_stat(const struct stat_options *options, struct stat_result *result,
		 struct error *error);
int measure_record(const struct record_options *options, struct record_result *result,
		   struct error *error);

#endif
