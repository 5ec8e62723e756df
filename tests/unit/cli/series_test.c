/* Means and spreads, against values worked out on paper. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/stat/series.h"

static void the_spread_is_the_standard_error_of_the_mean(void **state)
{
	struct series series = { 0 };

	(void)state;
	series_add(&series, 110);
	series_add(&series, 90);
	series_add(&series, 100);
	assert_int_equal(series_mean(&series), 100);
	assert_int_equal(series.min, 90);
	assert_int_equal(series.max, 110);
	assert_float_equal(series_spread(&series), 5.7735, 0.0001); /* 10 / sqrt(3) */
}

static void equal_runs_keep_every_digit(void **state)
{
	/* A double cannot hold the first, and two of them overflow 64 bits. */
	const uint64_t values[] = { UINT64_MAX - 2, 0 };

	(void)state;
	for (int i = 0; i < 2; i++) {
		struct series series = { 0 };

		for (int run = 0; run < 7; run++) {
			series_add(&series, values[i]);
			assert_int_equal(series_mean(&series), values[i]);
			assert_true(series_spread(&series) == 0);
		}
	}
}

static void the_mean_is_rounded_to_the_nearest(void **state)
{
	struct series series = { 0 };

	(void)state;
	series_add(&series, 1);
	series_add(&series, 2);
	series_add(&series, 2);
	assert_int_equal(series_mean(&series), 2);
	series_add(&series, 0);
	assert_int_equal(series_mean(&series), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_spread_is_the_standard_error_of_the_mean),
		cmocka_unit_test(equal_runs_keep_every_digit),
		cmocka_unit_test(the_mean_is_rounded_to_the_nearest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
