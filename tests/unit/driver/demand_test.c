/* The CPUs' constraints, against masks worked out from the manuals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "driver/demand.h"

#define F0 0x100000000
#define F1 0x200000000

static struct demand demand;

static enum driver_status ask(const char *name, struct event_spec spec)
{
	const struct cpu *cpu = cpu_find(name);

	return demand_init(&demand, cpu, cpu_counters(cpu, false), &spec);
}

#define ASK(name, ...) ask(name, (struct event_spec){ __VA_ARGS__ })

static void counters_depend_on_the_cpu_and_the_precision(void **state)
{
	static const struct {
		const char *cpu;
		uint64_t config, by_precision[3]; /* precise_ip 0, 2 and 3 */
	} cases[] = {
		{ "snb", 0x01cd, { 0x8, 0x8, 0 } },
		{ "snb", 0x003c, { F1 | 0xff, 0xf, 0 } },
		{ "knl", 0x00c4, { 0x3, 0x1, 0 } },
		{ "skx", 0x01c0, { 0x2, 0x2, 0x2 } },
		{ "skx", 0x003c, { F1 | 0xff, 0xf, 0x2 } },
		{ "skx", 0x010000c4, { 0xff, 0, 0 } },
		{ "skx", 0x20003c, { F1 | 0xff, 0, 0 } },
		{ "skx", 0x20000003c, { 0x4, 0, 0 } },
		{ "icx", 0x00c0, { F0 | 0xff, F0 | 0xff, F0 } },
		{ "icx", 0x14a3, { 0xff, 0xff, 0xff } },
		{ "icx", 0x06a3, { 0xf, 0xf, 0xf } },
		{ "spr", 0x00c0, { F0 | 0xff, 0xfe, F0 } },
		{ "spr", 0x010000c0, { 0xff, 0xff, 0x1 } },
		{ "spr", 0x0100, { F0, F0, F0 } },
		{ "spr", 0x81d0, { 0xf, 0xf, 0x1 } },
		{ "spr", 0x01cd, { 0xff, 0xfe, 0 } },
		{ "spr", 0x02cd, { 0x1, 0x1, 0x1 } },
		{ "spr", 0x412e, { 0xff, 0xff, 0x1 } },
		{ "spr", 0x0700, { 0, 0, 0 } },
		{ "srf", 0x00c0, { F0 | 0xff, F0 | 0xff, F0 | 0x3 } },
		{ "srf", 0x05d0, { 0xff, 0x3, 0x3 } },
		{ "cwf", 0x05d0, { 0xff, 0xff, 0x3 } },
		{ "cwf", 0x019c, { 0x20000000ff, 0x20000000ff, 0x3 } },
		{ "lnl", 0x87d0, { 0x3ff, 0x3ff, 0x1 } },
		{ "lnl", 0x012a, { 0xf, 0x1, 0x1 } },
		{ "ptl", 0x01cd, { 0x3fc, 0x3fc, 0 } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (unsigned level = 0; level < 3; level++) {
			enum driver_status status = ASK(cases[i].cpu, .config = cases[i].config,
							.precise = level ? level + 1 : 0);

			assert_int_equal(status == DRIVER_OK ? demand.variants[0].counters : 0,
					 cases[i].by_precision[level]);
		}
	}
}

static void the_other_offcore_register_has_its_own_code(void **state)
{
	(void)state;
	assert_int_equal(ASK("skx", .config = 0x010001b7, .config1 = 0x10001), DRIVER_OK);
	assert_int_equal(demand.nr_variants, 2);
	assert_int_equal(demand.variants[1].config, 0x010001bb);
	assert_int_equal(shared_register_msr(demand.variants[1].shared), 0x1a7);
}

static void on_knights_landing_the_value_decides_register_and_counter(void **state)
{
	(void)state;
	assert_int_equal(ASK("knl", .config = 0x01b7, .config1 = 0x100), DRIVER_BAD_VALUE);
	assert_int_equal(ASK("knl", .config = 0x02b7, .config1 = 0x100), DRIVER_OK);
	assert_true(demand.nr_variants == 1 && demand.variants[0].counters == 0x2);
	assert_int_equal(ASK("knl", .config = 0x01b7, .config1 = 1ULL << 38), DRIVER_OK);
	assert_true(demand.nr_variants == 1 && demand.variants[0].counters == 0x1);
	/* PEBS needs counter 0. */
	assert_int_equal(ASK("knl", .config = 0x02b7, .config1 = 0x100, .precise = 1),
			 DRIVER_BAD_PRECISION);
}

static void what_a_list_says_binds(void **state)
{
	(void)state;
	assert_int_equal(ASK("spr", .config = 0xc0, .listed_counters = 0xff), DRIVER_OK);
	assert_int_equal(demand.variants[0].counters, 0xff);
	assert_int_equal(ASK("knl", .config = 0x01b7, .config1 = 0x10010,
			     .listed_registers = 1 << SHARED_OFFCORE_1),
			 DRIVER_OK);
	assert_true(demand.nr_variants == 1 && demand.variants[0].config == 0x02b7);
}

static void branch_filters_have_the_values_of_each_kind_of_lbr(void **state)
{
	static const struct {
		const char *cpu;
		uint64_t filter, value;
	} cases[] = {
		{ "skx", BRANCH_ANY, 0x001 },	 { "skx", BRANCH_CALL_STACK, 0x3c5 },
		{ "spr", BRANCH_ANY, 0x7f0005 }, { "spr", BRANCH_CALL_STACK, 0x38000d },
		{ "lnl", BRANCH_COUNTERS, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(
			ASK(cases[i].cpu, .config = 0xc0, .branch_filter = cases[i].filter),
			DRIVER_OK);
		assert_int_equal(demand.lbr_filter, cases[i].value);
	}
	assert_int_equal(demand.variants[0].counters, 0xf);
}

static void each_bad_filter_has_its_own_status(void **state)
{
	(void)state;
	assert_int_equal(ASK("snb", 0xc4, .branch_filter = BRANCH_CALL_STACK),
			 DRIVER_NO_CALL_STACK);
	assert_int_equal(ASK("spr", 0xc4, .branch_filter = BRANCH_CALL_STACK | BRANCH_ANY),
			 DRIVER_CALL_STACK_WITH_CLASS);
	assert_int_equal(ASK("gnr", 0xc4, .branch_filter = BRANCH_COUNTERS),
			 DRIVER_NO_BRANCH_COUNTERS);
	assert_int_equal(ASK("lnl", 0x10000c4, .branch_filter = BRANCH_COUNTERS),
			 DRIVER_LOGS_WITH_FLAGS);
	assert_int_equal(ASK("lnl", 0xc4, .branch_filter = BRANCH_COUNTERS | BRANCH_CALL_STACK),
			 DRIVER_LOGS_WITH_CALL_STACK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_depend_on_the_cpu_and_the_precision),
		cmocka_unit_test(the_other_offcore_register_has_its_own_code),
		cmocka_unit_test(on_knights_landing_the_value_decides_register_and_counter),
		cmocka_unit_test(what_a_list_says_binds),
		cmocka_unit_test(branch_filters_have_the_values_of_each_kind_of_lbr),
		cmocka_unit_test(each_bad_filter_has_its_own_status),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
