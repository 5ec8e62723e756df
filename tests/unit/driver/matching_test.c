/* Placing events on counters. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "arch/msr.h"
#include "driver/matching.h"

static void an_event_moves_to_fit_the_rest(void **state)
{
	(void)state;
	/* First fit gives counter 0 to event 0 and strands event 3. */
	const uint64_t allowed[] = { 0x9, 0x7, 0x7, 0x7 };
	uint8_t counters[4];

	assert_true(matching_assign(allowed, 4, counters));
	assert_int_equal(counters[0], 3);
}

static void a_fixed_counter_is_used_first(void **state)
{
	const uint64_t allowed[] = { 0x1000000ff, 0x1000000ff };
	uint8_t counters[2];

	(void)state;
	assert_true(matching_assign(allowed, 2, counters));
	assert_int_equal(counters[0], 32);
	assert_int_equal(counters[1], 0);
}

/* Hall's theorem: events fit unless some of them have fewer counters between them than members. */
static bool can_fit(const uint64_t *allowed, unsigned count)
{
	for (unsigned subset = 1; subset < 1U << count; subset++) {
		uint64_t counters = 0;

		for (unsigned i = 0; i < count; i++)
			counters |= subset >> i & 1 ? allowed[i] : 0;
		if (__builtin_popcountll(counters) < __builtin_popcount(subset))
			return false;
	}
	return true;
}

static void a_placement_is_found_whenever_there_is_one(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	unsigned fitted = 0;

	(void)state;
	for (unsigned round = 0; round < 1000; round++) {
		unsigned count = 1 + round % 12;
		uint64_t allowed[MAX_COUNTERS], used = 0;
		uint8_t counters[MAX_COUNTERS];
		bool fits;

		for (unsigned i = 0; i < count; i++) {
			uint64_t bits = nrand48(seed);

			bits &= bits >> 12;
			allowed[i] = (bits & 0xff) | (bits >> 8 & 0xf) << FIRST_FIXED;
		}
		fits = matching_assign(allowed, count, counters);
		assert_int_equal(fits, can_fit(allowed, count));
		for (unsigned i = 0; fits && i < count; i++) {
			assert_true(allowed[i] & ~used & BIT(counters[i]));
			used |= BIT(counters[i]);
		}
		fitted += fits;
	}
	assert_in_range(fitted, 300, 900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_moves_to_fit_the_rest),
		cmocka_unit_test(a_fixed_counter_is_used_first),
		cmocka_unit_test(a_placement_is_found_whenever_there_is_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
