/* What the recording commands say while they run, and at the end. */
#ifndef SKIDLESS_CLI_RECORD_RECORDED_H
#define SKIDLESS_CLI_RECORD_RECORDED_H

#include "measure/measure.h"

/* @width, at first 0, is that of the line on the terminal. */
void recorded_show_progress(int *width, uint64_t samples, uint64_t bytes);
void recorded_wipe_progress(int *width);

/* Warnings, and one line on the file. */
void recorded_say(const struct measurement *measurement, const struct measure_result *result);

#endif
