/* The rows of the CPUs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/cpu.h"
#include "base/memory.h"
#include "trace/trace.h"

#define F0 0x100000000

static void a_row_is_found_by_its_whole_name_or_its_signature(void **state)
{
	(void)state;
	assert_non_null(cpu_find("spr"));
	assert_ptr_equal(cpu_identify(6, 0x8f), cpu_find("spr"));
	assert_null(cpu_find("sp"));
	assert_null(cpu_find("sprx"));
	assert_null(cpu_identify(15, 0x8f));
}

static void constraints_depend_on_the_precision(void **state)
{
	static const struct {
		uint16_t code;
		uint64_t plain, precise, distributed;
	} cases[] = {
		{ 0x00c0, F0 | 0xff, 0xfe, F0 }, { 0x0100, F0, F0, F0 },
		{ 0x02c0, 0xff, 0xfe, 0 },	 { 0x20c4, 0xff, 0xff, 0x1 },
		{ 0x81d0, 0xf, 0xf, 0x1 },	 { 0x01cd, 0xff, 0xfe, 0 },
		{ 0x02cd, 0x1, 0x1, 0x1 },	 { 0x412e, 0xff, 0xff, 0x1 },
		{ 0x0148, 0xf, 0xf, 0x1 },
	};
	const struct cpu *cpu = cpu_find("spr");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(cpu_allowed_counters(cpu, cases[i].code, 0), cases[i].plain);
		assert_int_equal(cpu_allowed_counters(cpu, cases[i].code, 2), cases[i].precise);
		assert_int_equal(cpu_allowed_counters(cpu, cases[i].code, 3), cases[i].distributed);
	}
}

static unsigned kinds_of(uint64_t config)
{
	const struct event_meaning *meaning = cpu_event_meaning(cpu_find("spr"), config);

	return meaning ? meaning->kinds : 0;
}

static void events_add_up_as_their_names_say(void **state)
{
	(void)state;
	assert_int_equal(kinds_of(0x00c4), kinds_of(0x20c4) + kinds_of(0x10c4));
	assert_int_equal(kinds_of(0x11c4), kinds_of(0x01c4) + kinds_of(0x10c4));
	assert_int_equal(kinds_of(0x0ac4), kinds_of(0x02c4) + kinds_of(0x08c4));
	assert_int_equal(kinds_of(0x83d0), kinds_of(0x81d0) | kinds_of(0x82d0));
	assert_int_equal(kinds_of(0x81d0) & kinds_of(0x82d0), TRACE_BIT(TRACE_LOAD_STORE));
	assert_int_equal(kinds_of(0x80c4) & kinds_of(0x02c4), TRACE_BIT(TRACE_INDIRECT_CALL));
}

static void other_codes_and_bits_have_no_meaning(void **state)
{
	(void)state;
	assert_int_equal(kinds_of(0x003c), 0);
	assert_int_equal(kinds_of(0x40c4), 0);
	assert_int_equal(kinds_of(0x010000c0), 0);
	assert_int_equal(kinds_of(0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_row_is_found_by_its_whole_name_or_its_signature),
		cmocka_unit_test(constraints_depend_on_the_precision),
		cmocka_unit_test(events_add_up_as_their_names_say),
		cmocka_unit_test(other_codes_and_bits_have_no_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
