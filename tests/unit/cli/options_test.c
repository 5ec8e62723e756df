/* Command lines, and the numbers on them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "cli/options.h"

static int read_number(const char *text, uint64_t min, uint64_t max, uint64_t *number,
		       struct error *error)
{
	const struct option_row row = { .size = sizeof(*number), .min = min, .max = max };

	return option_number(number, &(struct option_use){ &row, text, "-c" }, error);
}

static void numbers_are_read_as_people_type_them(void **state)
{
	const char *const texts[] = { "100", " 100 ", "0100", "0x64", "0X64" };
	struct error error;
	uint64_t number;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_equal(read_number(texts[i], 100, 100, &number, &error), 0);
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
		assert_int_equal(read_number(texts[i], 1, UINT64_MAX, &number, &error), -1);
		assert_non_null(strstr(error.message, "-c takes a whole number from 1 to 1844"));
	}
}

static const struct option_row rows[] = {
	{ OPTION_EVENTS("events") },
	{ 'o', "one-thread", OPTION_SET(shared_options, smt, false) },
	{ 0 },
};

static int read_line(unsigned takes, const char *line, struct shared_options *shared)
{
	static char text[200], *argv[20];
	const struct command_syntax syntax = { .takes = takes, .options = rows };
	int argc = 0;

	snprintf(text, sizeof(text), "skidless test %s", line);
	for (char *rest = text; rest;)
		argv[argc++] = strsep(&rest, " ");
	argv[argc] = NULL;
	return options_read(argc, argv, &syntax, shared, shared);
}

#define TAKES_ANY_EVENTS (TAKES_MODEL | TAKES_EVENT_LISTS | TAKES_EVENTS)

static void events_are_read_after_the_options_that_they_depend_on(void **state)
{
	struct shared_options shared;

	(void)state;
	assert_int_equal(
		read_line(TAKES_ANY_EVENTS, "-e ref-cycles,nonsense -o --model SKX", &shared),
		OPTIONS_GO_ON);
	assert_int_equal(shared.events.items[0].spec.config, 0x300);
	assert_non_null(shared.events.items[1].refusal);
	assert_int_equal(catalogue_counters(shared.catalogue) & 0xff, 0xff);
	options_free(&shared);
}

static void on_the_model_the_highest_precision_is_pp(void **state)
{
	struct shared_options shared;
	struct measurement measurement;
	struct error error;

	(void)state;
	assert_int_equal(
		read_line(TAKES_MEASUREMENT, "--pmu model -e loads:P,calls:ppp ls -e", &shared),
		OPTIONS_GO_ON);
	assert_int_equal(measure_open(&measurement, &shared.request, &error), 0);
	assert_int_equal(measurement.events->items[0].spec.precise, 2);
	assert_int_equal(measurement.events->items[1].spec.precise, 3);
	assert_string_equal(shared.request.argv[1], "-e");
	measure_close(&measurement);
	options_free(&shared);
}

static void the_exit_status_depends_on_the_kind_of_command(void **state)
{
	struct shared_options shared;

	(void)state;
	assert_int_equal(read_line(TAKES_ANY_EVENTS, "stray", &shared), 2);
	assert_int_equal(read_line(TAKES_ANY_EVENTS, "--pmu model", &shared), 2);
	assert_int_equal(read_line(TAKES_ANY_EVENTS, "-e {loads", &shared), 1);
	assert_int_equal(read_line(TAKES_MEASUREMENT, "--model z80 ls", &shared), 125);
	assert_int_equal(read_line(TAKES_MEASUREMENT, "-e loads", &shared), 125);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_read_as_people_type_them),
		cmocka_unit_test(anything_else_is_refused_with_the_range),
		cmocka_unit_test(events_are_read_after_the_options_that_they_depend_on),
		cmocka_unit_test(on_the_model_the_highest_precision_is_pp),
		cmocka_unit_test(the_exit_status_depends_on_the_kind_of_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
