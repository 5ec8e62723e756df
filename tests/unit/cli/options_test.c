/* Numbers on the command line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/memory.h"
#include "cli/options.h"

static void numbers_are_read_as_people_type_them(void **state)
{
	const char *const texts[] = { "100", " 100 ", "0100", "0x64", "0X64" };
	struct error error;
	uint64_t number;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_equal(options_number("-c", texts[i], 100, 100, &number, &error), 0);
		assert_int_equal(number, 100);
	}
}

static void anything_else_is_refused_with_the_range(void **state)
{
	const char *const texts[] = {
		"",
		" ",
		"0",
		"-1",
		"1.5",
		"1e3",
		"10k",
		"1,000",
		"1 0",
		"0x",
		"18446744073709551616",
		"1000000000000000000000000000000000000000",
	};
	struct error error;
	uint64_t number;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_equal(options_number("-c", texts[i], 1, UINT64_MAX, &number, &error),
				 -1);
		assert_non_null(strstr(error.message, "-c takes a whole number from 1 to 1844"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_read_as_people_type_them),
		cmocka_unit_test(anything_else_is_refused_with_the_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
