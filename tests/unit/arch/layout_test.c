/* Pins each layout to raw values, as the driver and the model would agree on a wrong one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/arch_pebs.h"
#include "arch/cpuid.h"

#define RAW(type, ...) (((union type){ __VA_ARGS__ }).raw)

static void event_select_bits_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(event_select, .event = 0xc4, .umask = 0x20), 0x20c4);
	assert_int_equal(RAW(event_select, .user = 1, .interrupt = 1, .enable = 1), 0x510000);
	assert_int_equal(RAW(event_select, .kernel = 1, .edge = 1, .invert = 1), 0x860000);
	assert_int_equal(RAW(event_select, .cmask = 0x10, .adaptive = 1), 0x410000000);
}

static void fixed_control_bits_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(fixed_control, .kernel = 1), 0x1);
	assert_int_equal(RAW(fixed_control, .user = 1, .interrupt = 1), 0xa);
	assert_int_equal(RAW(fixed_control, .user = 1, .adaptive = 1) << FIXED_CONTROL_SHIFT(2),
			 0x10000000200);
}

static void capability_bits_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(perf_capabilities, .pebs_trap = 1, .pebs_format = 4), 0x440);
	assert_int_equal(RAW(perf_capabilities, .full_width_write = 1), 0x2000);
	assert_int_equal(RAW(perf_capabilities, .pebs_baseline = 1), 0x4000);
}

static void lbr_bits_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(lbr_control, .enable = 1, .user = 1, .classes = LBR_KEEP_ALL),
			 0x7f0005);
	assert_int_equal(RAW(lbr_control, .enable = 1, .kernel = 1, .user = 1, .call_stack = 1,
			     .classes = LBR_KEEP_CALL | LBR_KEEP_INDIRECT_CALL | LBR_KEEP_RETURN),
			 0x38000f);
	assert_int_equal(RAW(lbr_info, .cycles = 7, .type = LBR_RETURN, .mispredicted = 1),
			 0x8500000000000007);
	assert_int_equal(RAW(lbr_info, .cycles_valid = 1), 0x1000000000000000);
}

static void each_lbr_type_has_its_filter_bit(void **state)
{
	static const unsigned bits[] = { 16, 18, 17, 20, 19, 21, 22, 22, 22 };

	(void)state;
	for (unsigned type = 0; type < 9; type++)
		assert_int_equal(RAW(lbr_control, .classes = lbr_class_of(type)), BIT(bits[type]));
}

static void the_debug_store_has_the_manuals_offsets(void **state)
{
	(void)state;
	assert_int_equal(offsetof(struct ds_area, pebs.base), 0x20);
	assert_int_equal(offsetof(struct ds_area, pebs.index), 0x28);
	assert_int_equal(offsetof(struct ds_area, pebs.maximum), 0x30);
	assert_int_equal(offsetof(struct ds_area, pebs.threshold), 0x38);
	assert_int_equal(offsetof(struct ds_area, reset) + 8 * ds_reset_slot(4, 3), 0x58);
	assert_int_equal(offsetof(struct ds_area, reset) + 8 * ds_reset_slot(4, FIXED(1)), 0x88);
}

static void a_pebs_record_has_the_manuals_bytes(void **state)
{
	const union pebs_data_config groups = { .lbr = 1, .last_lbr_entry = 31 };
	const struct pebs_basic basic = {
		groups.raw, 9, pebs_adaptive_size(groups), 0x401000, 2, 77
	};
	const uint64_t words[] = { 0x032000091f000008, 0x401000, 2, 77 };

	(void)state;
	assert_int_equal(sizeof(basic), sizeof(words));
	assert_memory_equal(&basic, words, sizeof(words));
	assert_int_equal(pebs_adaptive_size((union pebs_data_config){ .raw = 0 }), 32);
}

static void cpuid_values_of_a_real_sapphire_rapids_decode(void **state)
{
	const union cpuid id = { { 0x806f8, 0, 0x8004, 0x200000 } };
	const union cpuid leaf = { { 0x08300805, 0, 0xf, 0x8604 } };
	const union cpuid lbr = { { 0x4000000b, 3, 5, 0 } };
	const union cpuid features = { { 0, 0, 0, 0x80000 } };

	(void)state;
	assert_true(id.signature.family == 6 && id.signature.model == 0xf &&
		    id.signature.model_high == 8);
	assert_true(id.signature.ds_64_bit && id.signature.perf_capabilities &&
		    id.signature.debug_store);
	assert_true(leaf.perfmon.version == 5 && leaf.perfmon.nr_general == 8 &&
		    leaf.perfmon.general_bits == 48);
	assert_true(leaf.perfmon.nr_fixed == 4 && leaf.perfmon.fixed_bits == 48 &&
		    leaf.perfmon.no_any_thread);
	assert_true(lbr.lbr.depths == 0xb && lbr.lbr.cleared_in_sleep && !lbr.lbr.linear);
	assert_true(lbr.lbr.ring_filter && lbr.lbr.class_filter && !lbr.lbr.call_stack);
	assert_true(lbr.lbr.mispredict && !lbr.lbr.cycles && lbr.lbr.type);
	assert_true(features.features.architectural_lbr);
}

static void legacy_filter_and_logging_bits_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(lbr_select, .kernel = 1, .conditional = 1, .indirect_jump = 1,
			     .jump = 1, .other = 1, .call_stack = 1),
			 0x3c5);
	assert_int_equal(RAW(lbr_select, .user = 1, .call = 1), 0xa);
	assert_int_equal(RAW(lbr_select, .indirect_call = 1, .jump = 1), 0x90);
	assert_int_equal(RAW(lbr_select, .returns = 1), 0x20);
	assert_int_equal(RAW(lbr_info, .occurrences = 0x17), 0x1700000000);
	assert_int_equal(RAW(event_select, .logs_branches = 1, .umask2 = 1), 0x10800000000);
}

static void snapshot_bits_and_reset_slots_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(pebs_data_config, .memory = 1, .xmm = 1, .metrics = 1), 0x25);
	assert_int_equal(RAW(pebs_data_config, .counters = 1, .general = 0x201, .fixed = 0x41),
			 0x41020100000010);
	assert_int_equal(offsetof(struct ds_area, reset) + 8 * ds_reset_slot(5, FIXED(1)), 0x148);
}

static void architectural_pebs_bits_are_the_manuals(void **state)
{
	(void)state;
	assert_int_equal(RAW(arch_pebs_base, .log2_pages = 4, .page = 0x12345), 0x12345004);
	assert_int_equal(RAW(arch_pebs_index, .enable = 1, .threshold = 0xf00), 0xf00100000000);
	assert_int_equal(RAW(arch_pebs_index, .offset = 0x7fffff, .full = 1), 0x87fffff0);
	assert_int_equal(RAW(arch_pebs_config, .reload = 7, .in_snapshots = 1, .fixed = 1),
			 0x2800000007);
	assert_int_equal(RAW(arch_pebs_config, .general = 1, .lbr = 3, .memory = 1),
			 0x4000031000000000);
	assert_int_equal(RAW(arch_pebs_config, .metrics = 1, .xmm = 1, .registers = 1, .enable = 1),
			 0xa002004000000000);
	assert_true(block_msr(2, BLOCK_PEBS_CONFIG) == 0x190b &&
		    block_msr(FIXED(1), BLOCK_PEBS_CONFIG) == 0x1987);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(event_select_bits_are_the_manuals),
		cmocka_unit_test(fixed_control_bits_are_the_manuals),
		cmocka_unit_test(capability_bits_are_the_manuals),
		cmocka_unit_test(lbr_bits_are_the_manuals),
		cmocka_unit_test(each_lbr_type_has_its_filter_bit),
		cmocka_unit_test(the_debug_store_has_the_manuals_offsets),
		cmocka_unit_test(a_pebs_record_has_the_manuals_bytes),
		cmocka_unit_test(cpuid_values_of_a_real_sapphire_rapids_decode),
		cmocka_unit_test(legacy_filter_and_logging_bits_are_the_manuals),
		cmocka_unit_test(snapshot_bits_and_reset_slots_are_the_manuals),
		cmocka_unit_test(architectural_pebs_bits_are_the_manuals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
