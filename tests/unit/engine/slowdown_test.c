/* A slow start says something about wide code, and nothing about a small loop. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/windows/slowdown.h"

#define TICK	  1.0 /* nanoseconds */
#define WORKED	  800000
#define BUDGET	  2 /* nanoseconds for an event, once the code is warm */
#define LOOP	  2 /* paths */
#define WIDE_CODE 300

/* The native time of one event, from a window that lost @lost nanoseconds at its start. */
static double time_of_event(unsigned nr_paths, uint64_t lost)
{
	const uint64_t events = (WORKED - lost) / BUDGET;
	const struct window_clock clock = {
		.worked = { .time = WORKED, .progress = events },
		.typical = { .time = events / 2 * BUDGET, .progress = events / 2 },
	};
	const struct code_survey survey = { .nr_paths = nr_paths };

	return native_time(&clock, TICK, &survey, 0) / (double)events;
}

static void a_small_loop_is_taken_to_run_at_its_warm_budget(void **state)
{
	(void)state;
	for (uint64_t lost = 0; lost <= WORKED * 3 / 4; lost += WORKED / 8)
		assert_float_equal(time_of_event(LOOP, lost), BUDGET, 0.15 * BUDGET);
}

static void wide_code_that_sped_up_is_taken_to_be_faster_still(void **state)
{
	(void)state;
	assert_true(time_of_event(WIDE_CODE, 0) < BUDGET);
	assert_true(time_of_event(WIDE_CODE, WORKED / 4) < 0.8 * time_of_event(WIDE_CODE, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_loop_is_taken_to_run_at_its_warm_budget),
		cmocka_unit_test(wide_code_that_sped_up_is_taken_to_be_faster_still),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
