/* For programs that embed the library in awkward ways: one call of each kind, and a check. */
#ifndef TESTS_LIBRARY_CALLS_H
#define TESTS_LIBRARY_CALLS_H

#include <skidless.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition)                                                                \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			_exit(1);                                                       \
		}                                                                       \
	} while (0)

enum kind_of_call {
	PLAN,
	COUNT,
	MEASURE,
	READ,
	NR_CALLS
};

static inline int add_period(const struct skidless_sample *sample, void *sum)
{
	*(uint64_t *)sum += sample->period;
	return 0;
}

/*
 * A number that the same call always gives, or 0 for a failure. A warning, too, is left in @error.
 * READ reads perf.data.
 */
static inline uint64_t call(enum kind_of_call kind, char **command, struct skidless_error *error)
{
	const struct skidless_options options = { .size = sizeof(options),
						  .flags = SKIDLESS_SOURCE_LINES,
						  .period = 100003 };
	const struct skidless_read_options reading = { sizeof(reading), SKIDLESS_SOURCE_LINES,
						       NULL };
	struct skidless_result *result = NULL;
	struct skidless_plan *plan = NULL;
	uint64_t number = 0;

	if (kind == PLAN && (plan = skidless_plan_events("topdown.bad_spec_slots", NULL, error)))
		number = skidless_plan_event(plan, 0)->config;
	if (kind == COUNT && (result = skidless_count(command, NULL, error)))
		number = skidless_result_total(result, 0)->value;
	if (kind == MEASURE)
		result = skidless_measure(command, &options, add_period, &number, error);
	if (kind == READ)
		result = skidless_read("perf.data", &reading, add_period, &number, error);
	if (!plan && !result)
		return 0;
	if (result && error && *skidless_result_summary(result)->warnings)
		snprintf(error->message, sizeof(error->message), "%s",
			 *skidless_result_summary(result)->warnings);
	skidless_plan_free(plan);
	skidless_result_free(result);
	return number;
}

#endif
