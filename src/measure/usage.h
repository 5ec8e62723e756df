/*
 * Software events beside the model. All but migrations come from getrusage(), which works where
 * perf_event_open() is denied.
 */
#ifndef SKIDLESS_MEASURE_USAGE_H
#define SKIDLESS_MEASURE_USAGE_H

#include "measure/run.h"

/* Returns 0, or -1 and why an event that needs no PMU cannot be counted with these options. */
int usage_check(const struct stat_options *options, struct error *error);

/* As run_stat(), with such events too. If there are no others, the program runs natively. */
int usage_stat(const struct stat_options *options, struct stat_result *result, struct error *error);

#endif
