/* What the recording commands say while they run, and at the end. */
#ifndef SKIDLESS_CLI_RECORD_RECORDED_H
#define SKIDLESS_CLI_RECORD_RECORDED_H

#include "measure/run.h"

/* @width, at first 0, is that of the line on the terminal. */
void recorded_show_progress(int *width, const struct record_progress *progress);
void recorded_wipe_progress(int *width);

/* Warnings, and one line on the file. @reason is as in struct pmu_choice. */
void recorded_say(const struct record_options *options, const struct record_result *result,
		  const char *reason);

#endif
