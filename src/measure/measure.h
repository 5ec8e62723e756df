/* Chooses a back end for a request, and runs the measurement there. */
#ifndef SKIDLESS_MEASURE_MEASURE_H
#define SKIDLESS_MEASURE_MEASURE_H

#include "measure/backends/backend.h"

#define PMU_VARIABLE "SKIDLESS_PMU"

/*
 * Checks @request, chooses the back end and adds the default events. Nothing runs yet. Returns 0 or
 * -1; either way @measurement needs measure_close(). What @request points to must last until then.
 */
int measure_open(struct measurement *measurement, const struct measure_request *request,
		 struct error *error);
void measure_close(struct measurement *measurement);

/*
 * Runs the program once. Returns 0 or -1; either way @result needs measure_result_free(). If a
 * recording cannot be written, the program runs on natively and is waited for.
 */
int measure_run(const struct measurement *measurement, struct measure_result *result,
		struct error *error);
void measure_result_free(struct measure_result *result);

/* The provenance of event @index in @result. @count is its total, or one thread's part of that. */
enum number_kind measure_kind(const struct measurement *measurement,
			      const struct measure_result *result, size_t index,
			      struct event_count count);

#endif
