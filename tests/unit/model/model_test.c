/* The model, programmed with raw values by tests that play the driver. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "msrs.h"
#include "paths.h"

#define RANGE 0x1000000000000

static uint64_t ds[20], buffer[256];
static uint64_t interrupt_ip;
static unsigned nr_interrupts;

static void interrupt(void *user, uint64_t ip, const struct pebs_registers *registers)
{
	(void)user;
	(void)registers;
	interrupt_ip = ip;
	nr_interrupts++;
}

static void power_on(void)
{
	if (model)
		model_free(model);
	model = model_new(&(struct model_config){ .cpu = cpu_find("spr"), .interrupt = interrupt });
	nr_interrupts = 0;
}

static void run(uint64_t start, const char *code, uint64_t target)
{
	struct test_path path;

	model_execute(model, &(struct trace_step){ make_path(&path, start, code), target }, 1);
}

static void count_on_0(uint64_t select, uint64_t period)
{
	power_on();
	put(0x186, select);
	put(0x4c1, -period & (RANGE - 1));
	put(0x38f, 0x1);
}

static void set_up_pebs(uint64_t counters, size_t threshold, size_t maximum)
{
	memset(buffer, 0, sizeof(buffer));
	ds[4] = ds[5] = (uintptr_t)buffer;
	ds[6] = ds[4] + maximum;
	ds[7] = ds[4] + threshold;
	put(0x600, (uintptr_t)ds);
	put(0x3f1, counters);
}

static void assert_cpuid(uint32_t leaf, union cpuid expected)
{
	union cpuid actual = model_cpuid(model, leaf, 0);

	assert_memory_equal(&actual, &expected, sizeof(actual));
}

static void it_enumerates_as_sapphire_rapids_less_what_it_lacks(void **state)
{
	(void)state;
	power_on();
	assert_cpuid(0x1, (union cpuid){ { 0x806f0, 0, 0x8004, 0x200000 } });
	assert_cpuid(0xa, (union cpuid){ { 0x08300805, 0, 0xf, 0x8604 } });
	/* No cycle counts. */
	assert_cpuid(0x1c, (union cpuid){ { 0x4000000b, 7, 5, 0 } });
	assert_int_equal(get(0x345), 0x64ff);
}

static void reserved_bits_and_missing_registers_fault(void **state)
{
	static const uint64_t writes[][2] = {
		{ 0x186, 1ULL << 40 }, { 0x186, 0x6100c0 }, { 0x186, 0x41023c },
		{ 0x186, 0x14100c0 },  { 0x18e, 0 },	    { 0x4c9, 0 },
		{ 0x30d, 0 },	       { 0x4c1, RANGE },    { 0x38d, 0x20 },
		{ 0x38d, 0x20000 },    { 0x38f, 0x100 },    { 0x38f, 1ULL << 36 },
		{ 0x38e, 0 },	       { 0x390, 0x100 },    { 0x345, 0 },
		{ 0x3f1, 1ULL << 63 }, { 0x3f2, 0x10 },	    { 0x3f2, 0x20000008 },
		{ 0x600, 1ULL << 47 }, { 0x14ce, 0x10 },    { 0x14cf, 24 },
		{ 0x14cf, 0 },	       { 0x1520, 0 },	    { 0x1200, 1 << 16 },
		{ 0x1d9, 0x1 },	       { 0x1c8, 0 },
	};
	uint64_t value;

	(void)state;
	power_on();
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		assert_false(model_write_msr(model, writes[i][0], writes[i][1]));
	assert_int_equal(get(0x186) | get(0x38d) | get(0x38f) | get(0x3f2), 0);
	put(0x14cf, 8);
	assert_false(model_read_msr(model, 0x1508, &value));
	assert_false(model_read_msr(model, 0x1328, &value));
}

static void a_narrow_write_extends_the_sign(void **state)
{
	(void)state;
	power_on();
	put(0xc1, 0x1280000005);
	assert_int_equal(get(0x4c1), 0xffff80000005);
}

static void each_code_counts_its_kinds(void **state)
{
	static const uint64_t cases[][2] = {
		{ 0x00c0, 18 }, { 0x00c4, 9 }, { 0x01c4, 1 }, { 0x02c4, 2 },
		{ 0x08c4, 1 },	{ 0x10c4, 3 }, { 0x11c4, 4 }, { 0x20c4, 6 },
		{ 0x80c4, 2 },	{ 0x81d0, 4 }, { 0x82d0, 3 }, { 0x83d0, 6 },
	};
	static const char *const code[] = { ".lnlt", "smnj", "nJ", "lc", "sC", "r", ".." };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		count_on_0(0x410000 | cases[i][0], 0);
		for (size_t j = 0; j < ARRAY_SIZE(code); j++)
			run(0x1000, code[j], 0x2000);
		assert_int_equal(get(0x4c1), cases[i][1]);
	}
}

static void a_counter_needs_both_enables_and_user_mode(void **state)
{
	(void)state;
	power_on();
	put(0x186, 0x4100c0);
	put(0x187, 0x0100c0);
	put(0x188, 0x4200c0);
	put(0x189, 0x4100c0);
	put(0x38d, 0x2);
	put(0x38f, 0x100000007);
	run(0x1000, "...", 0);
	assert_true(get(0x4c1) == 3 && get(0x309) == 3);
	assert_int_equal(get(0x4c2) | get(0x4c3) | get(0x4c4), 0);
}

static void the_interrupt_comes_at_the_instruction_that_overflows(void **state)
{
	(void)state;
	count_on_0(0x5181d0, 2);
	put(0x187, 0x4100c0);
	put(0x38f, 0x3);
	run(0x1000, ".l.sl.l", 0);
	assert_true(nr_interrupts == 1 && interrupt_ip == 0x1010);
	assert_int_equal(get(0x38e), 0x1);
	assert_true(get(0x4c1) == 1 && get(0x4c2) == 7);
}

static void an_adaptive_record_has_the_manuals_bytes(void **state)
{
	static const uint64_t expected[] = {
		0x0068000002000008,
		0x2004,
		0x1,
		5,
		0x2004,
		0x3000,
		0x8100000000000000, /* a first indirect jump cannot be predicted */
		0x1008,
		0x2000,
		0x0400000000000000,
		0,
		0,
		0,
	};

	(void)state;
	count_on_0(0x4004120c4, 2);
	set_up_pebs(0x1, 1000, 2000);
	ds[8] = RANGE - 10;
	put(0x3f2, 0x02000008);
	put(0x14ce, 0x7f0005);
	run(0x1000, "..c", 0x2000);
	run(0x2000, ".J", 0x3000);
	assert_memory_equal(buffer, expected, sizeof(expected));
	assert_int_equal(ds[5] - ds[4], sizeof(expected));
	assert_int_equal(get(0x4c1), RANGE - 10);
	assert_int_equal(get(0x38e) | nr_interrupts, 0);
}

static void a_counter_that_is_not_adaptive_gets_the_basic_record(void **state)
{
	static const uint64_t expected[] = { 0x0020000000000000, 0x1004, 0x100000000, 2, 0 };

	(void)state;
	power_on();
	put(0x38d, 0x2);
	put(0x309, RANGE - 2);
	put(0x38f, 0x100000000);
	set_up_pebs(0x100000000, 1000, 2000);
	ds[16] = RANGE - 100;
	put(0x3f2, 0x1f000008);
	run(0x1000, "...", 0);
	assert_memory_equal(buffer, expected, sizeof(expected));
	assert_int_equal(get(0x309), RANGE - 99);
}

static void the_threshold_interrupts_and_a_full_buffer_takes_nothing(void **state)
{
	(void)state;
	count_on_0(0x4100c0, 1);
	set_up_pebs(0x1, 64, 80);
	ds[8] = RANGE - 1;
	run(0x1000, "......", 0);
	assert_true(nr_interrupts == 1 && interrupt_ip == 0x1004);
	assert_int_equal(ds[5] - ds[4], 64);
	assert_int_equal(buffer[8], 0);
	assert_int_equal(get(0x38e), 1ULL << 62 | 0x1);
	assert_int_equal(get(0x4c1), 3);
}

static void each_filter_bit_keeps_one_type(void **state)
{
	static const char *const code[] = { "t", "J", "j", "C", "c", "r" };
	static const unsigned bits[] = { 16, 18, 17, 20, 19, 21 };

	(void)state;
	for (uint64_t type = 0; type < 6; type++) {
		power_on();
		put(0x14ce, 1 << bits[type] | 0x5);
		for (unsigned i = 0; i < 6; i++)
			run(0x1000 + i, code[i], 0x2000);
		run(0x3000, ".n", 0);
		assert_int_equal(get(0x1500), 0x1000 + type);
		assert_int_equal(get(0x1200) >> 56 & 0xf, type);
		assert_int_equal(get(0x1501), 0);
	}
}

static void the_lbr_keeps_the_newest_and_freezes_at_the_interrupt(void **state)
{
	(void)state;
	count_on_0(0x5120c4, 100);
	put(0x14ce, 0x7f0005);
	put(0x1d9, 0x800);
	for (unsigned i = 1; i <= 150; i++)
		run(i, "j", i + 1);
	for (unsigned age = 0; age < 32; age++)
		assert_true(get(0x1500 + age) == 100 - age && get(0x1600 + age) == 101 - age);
	put(0x390, 1ULL << 58);
	run(151, "j", 600);
	assert_true(get(0x1500) == 151 && get(0x1501) == 100);
	put(0x14cf, 32);
	assert_int_equal(get(0x1500), 0);
}

/* As in a signal's handler. The code between 0x2000 and 0x5000 did not run. */
static void a_path_that_no_branch_led_to_empties_a_full_log_only(void **state)
{
	static const struct {
		uint64_t control, older;
	} cases[] = { { 0x7f0005, 0 }, { 0x180005, 0x1000 }, { 0x38000d, 0x1000 } };

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		power_on();
		put(0x14ce, cases[i].control);
		run(0x1000, "c", 0x2000);
		run(0x5000, "c", 0x6000);
		assert_int_equal(get(0x1500), 0x5000);
		assert_int_equal(get(0x1501), cases[i].older);
	}
}

static void a_gap_empties_the_lbr_and_takes_time_as_the_stretch_did(void **state)
{
	(void)state;
	count_on_0(0x5120c4, 1000);
	put(0x14ce, 0x7f0005);
	run(0x1000, "..j", 0x2000);
	model_wait_until(model, 503);
	run(0x2000, "......j", 0x1000);
	model_skip(model, TRACE_TAKEN_KINDS, 997);
	assert_int_equal(get(0x1500), 0);
	assert_int_equal(get(0x10), 510 + 5 * 997);
	assert_int_equal(nr_interrupts, 0);
	run(0x1000, "..j", 0x2000);
	assert_int_equal(nr_interrupts, 1);
}

static void totals_overflow_a_counter_too(void **state)
{
	(void)state;
	count_on_0(0x5181d0, 10);
	model_count(model, &(struct trace_counts){ { 100, 7, 20, 8 } });
	assert_true(nr_interrupts == 1 && get(0x4c1) == 5 && model_time(model) == 100);
}

static void a_mispredict_event_lands_on_the_mispredicted_branch(void **state)
{
	(void)state;
	count_on_0(0x5110c5, 1);
	for (int i = 0; i < 100; i++)
		run(0x1000, "n.t", 0x1000);
	assert_int_equal(nr_interrupts, 0);
	run(0x1000, "n.n.nj", 0x2000);
	assert_true(nr_interrupts == 1 && interrupt_ip == 0x1008 && get(0x4c1) == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_enumerates_as_sapphire_rapids_less_what_it_lacks),
		cmocka_unit_test(reserved_bits_and_missing_registers_fault),
		cmocka_unit_test(a_narrow_write_extends_the_sign),
		cmocka_unit_test(each_code_counts_its_kinds),
		cmocka_unit_test(a_counter_needs_both_enables_and_user_mode),
		cmocka_unit_test(the_interrupt_comes_at_the_instruction_that_overflows),
		cmocka_unit_test(an_adaptive_record_has_the_manuals_bytes),
		cmocka_unit_test(a_counter_that_is_not_adaptive_gets_the_basic_record),
		cmocka_unit_test(the_threshold_interrupts_and_a_full_buffer_takes_nothing),
		cmocka_unit_test(each_filter_bit_keeps_one_type),
		cmocka_unit_test(the_lbr_keeps_the_newest_and_freezes_at_the_interrupt),
		cmocka_unit_test(a_path_that_no_branch_led_to_empties_a_full_log_only),
		cmocka_unit_test(a_gap_empties_the_lbr_and_takes_time_as_the_stretch_did),
		cmocka_unit_test(totals_overflow_a_counter_too),
		cmocka_unit_test(a_mispredict_event_lands_on_the_mispredicted_branch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
