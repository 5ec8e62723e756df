/* Marks come back as they were written, however they are packed and shared. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include <string.h>

#include "engine/translate/emit.h"
#include "engine/translate/marks.h"

#define CODE_SIZE 400000

static uint8_t code[CODE_SIZE];
static struct code_cache cache;
static struct area *const area = &cache.areas[AREA_FAST];

static int open_area(void **state)
{
	(void)state;
	free(area->ranges.items);
	free(area->marks.items);
	cache = (struct code_cache){ .memory = code, .areas[AREA_FAST].end = CODE_SIZE };
	return 0;
}

/* Ranges with one @shape start alike, so one's marks are often the first of another's. */
static void write_range(uint32_t fragment, unsigned short shape, unsigned count,
			struct mark *expected)
{
	unsigned short seed[3] = { 0, shape };
	struct emitter e;

	emitter_open(&e, &cache, AREA_FAST, fragment);
	for (unsigned i = 0; i < count; i++) {
		/* Shape 0 keeps its state for longer than a mark can reach. */
		if (shape && nrand48(seed) % 2)
			((uint8_t *)&e.state)[nrand48(seed) % sizeof(e.state)] = nrand48(seed);
		expected[emitter_at(&e)] = (struct mark){ .fragment = fragment, .state = e.state };
		emit_bytes(&e, (uint8_t[MAX_INSN_LENGTH]){ 0 },
			   1 + nrand48(seed) % MAX_INSN_LENGTH);
	}
}

static void every_instruction_has_the_state_that_it_was_written_with(void **state)
{
	static struct mark expected[CODE_SIZE];
	unsigned short seed[3] = { 3 };

	(void)state;
	for (uint32_t fragment = 1; area->next < CODE_SIZE - 8000; fragment++)
		write_range(fragment, nrand48(seed) % 20, fragment % 50 ? nrand48(seed) % 8 : 500,
			    expected);
	for (uint32_t at = 0; at < area->next; at++) {
		struct mark mark = marks_find(area, at);

		if (!expected[at].fragment)
			continue;
		assert_int_equal(mark.fragment, expected[at].fragment);
		assert_memory_equal(&mark.state, &expected[at].state, sizeof(mark.state));
	}
}

static void equal_ranges_share_their_marks(void **state)
{
	static struct mark expected[CODE_SIZE];
	size_t one_range;

	(void)state;
	write_range(1, 7, 20, expected);
	one_range = area->marks.count;
	for (uint32_t fragment = 2; fragment < 100; fragment++)
		write_range(fragment, 7, 20, expected);
	assert_int_equal(area->marks.count, 2 * one_range); /* the last is still open */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(every_instruction_has_the_state_that_it_was_written_with,
				       open_area),
		cmocka_unit_test_setup(equal_ranges_share_their_marks, open_area),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
