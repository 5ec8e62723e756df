/* Reading a ring whose writer we play ourselves. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "measure/backends/perf_event/ring.h"

#define WORDS 64

static void every_word_comes_once_and_in_order_across_the_seam(void **state)
{
	/* The positions never wrap with the ring, only at 64 bits. */
	struct perf_event_mmap_page page = { .data_head = -800, .data_tail = -800 };
	uint64_t data[WORDS], taken[WORDS], written = 0, read = 0;
	const struct ring ring = { .page = &page, .data = (uint8_t *)data, .size = sizeof(data) };
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int round = 0; round < 2000; round++) {
		size_t count = nrand48(seed) % (WORDS + 1);

		for (size_t i = 0; i < count; i++, page.data_head += sizeof(*data))
			data[page.data_head / sizeof(*data) % WORDS] = written++;
		assert_int_equal(ring_take(&ring, taken), count * sizeof(*data));
		assert_int_equal(page.data_tail, page.data_head);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(taken[i], read++);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_word_comes_once_and_in_order_across_the_seam),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
