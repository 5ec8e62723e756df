/* The hash table against a plain array, and the set of strings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/order.h"
#include "base/table.h"

#define NR_KEYS 3000

struct row {
	struct {
		uint64_t same, page;
	} key;
	uint64_t count;
};

static int compare_counts(const void *a, const void *b)
{
	return COMPARE(((const struct row *)a)->count, ((const struct row *)b)->count);
}

static void rows_survive_growth_and_sorting(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct table table = TABLE_OF(struct row);
	uint64_t counts[NR_KEYS] = { 0 }, previous = 0;

	(void)state;
	for (int i = 0; i < 2 * NR_KEYS; i++) {
		uint64_t number = nrand48(seed) % NR_KEYS;
		struct row *row = table_get(&table, (uint64_t[]){ 7, number << 40 });

		assert_int_equal(row->count++, counts[number]++);
	}
	table_sort(&table, compare_counts);
	TABLE_FOR_EACH(struct row, row, &table) {
		assert_true(row->count >= previous);
		previous = row->count;
	}
	for (uint64_t number = 0; number < NR_KEYS; number++) {
		const struct row *row = table_find(&table, (uint64_t[]){ 7, number << 40 });

		assert_int_equal(row ? row->count : 0, counts[number]);
	}
	table_free(&table);
}

static void equal_strings_are_one(void **state)
{
	struct strings strings = { 0 };
	char text[] = "a1";
	const char *kept = strings_add(&strings, text);

	(void)state;
	text[1] = '2';
	assert_string_equal(kept, "a1");
	assert_ptr_equal(strings_format(&strings, "a%d", 1), kept);
	assert_ptr_not_equal(strings_add(&strings, text), kept);
	assert_null(strings_find(&strings, "/bin/true"));
	strings_add(&strings, "/bin/true");
	assert_string_equal(strings_find(&strings, "/bin/true"), "/bin/true");
	strings_free(&strings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_survive_growth_and_sorting),
		cmocka_unit_test(equal_strings_are_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
