/* Foreign text stays text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "cli/text.h"

static void assert_escapes(const char *text, const char *also, const char *expected)
{
	char *escaped = text_escape(text, also);

	assert_string_equal(escaped, expected);
	free(escaped);
}

static void printable_text_is_left_alone(void **state)
{
	(void)state;
	assert_escapes("", "", "");
	assert_escapes("a b\\\"%s", "", "a b\\\"%s");
	assert_escapes("Größe 計", "", "Größe 計");
}

static void what_a_terminal_would_obey_is_escaped(void **state)
{
	(void)state;
	assert_escapes("\033[2J\r\n\x7f", "", "\\x1b[2J\\x0d\\x0a\\x7f");
	assert_escapes("\xc2\x9b", "", "\\xc2\\x9b");	       /* the one-character CSI */
	assert_escapes("\xe2\x80\x8f", "", "\\xe2\\x80\\x8f"); /* right-to-left mark */
	assert_escapes("cut \xe8\xa8", "", "cut \\xe8\\xa8");  /* as by the limit of 15 bytes */
	assert_escapes("a,z", ",", "a\\x2cz");
}

static void any_bytes_give_one_line_and_a_json_string(void **state)
{
	unsigned short seed[3] = { 4, 5, 6 };

	(void)state;
	for (int round = 0; round < 20000; round++) {
		char name[16] = "";
		char *escaped;
		json_t *json;

		for (long i = nrand48(seed) % 16; i > 0; i--)
			name[i - 1] = (char)(1 + nrand48(seed) % 255);
		escaped = text_escape(name, ",");
		assert_null(strpbrk(escaped, ",\033\r\n\a\b"));
		assert_escapes(escaped, ",", escaped);
		json = text_to_json(name);
		assert_true(json_is_string(json));
		json_decref(json);
		free(escaped);
	}
}

static void digits_are_grouped_in_threes(void **state)
{
	(void)state;
	assert_string_equal(text_group_digits(0).text, "0");
	assert_string_equal(text_group_digits(999).text, "999");
	assert_string_equal(text_group_digits(1000).text, "1,000");
	assert_string_equal(text_group_digits(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_left_alone),
		cmocka_unit_test(what_a_terminal_would_obey_is_escaped),
		cmocka_unit_test(any_bytes_give_one_line_and_a_json_string),
		cmocka_unit_test(digits_are_grouped_in_threes),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
