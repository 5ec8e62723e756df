/* What differs between CPUs, with the driver over the model. */
#include "rig.h"

#define BRANCHES 0x00c4
#define LOADS	 0x81d0
#define STORES	 0x82d0

#define PRECISE(config, ...)                          \
	{                                             \
		{ config, .precise = 2 }, __VA_ARGS__ \
	}
#define LOGGER(config)                                               \
	{                                                            \
		.spec = { config, .branch_filter = BRANCH_COUNTERS } \
	}
#define WITH_LBR(config, filter)                                                 \
	{                                                                        \
		{ config, .precise = 2, .branch_filter = (filter) }, .period = 1 \
	}
#define LOGGING_LEADER WITH_LBR(BRANCHES, BRANCH_ANY | BRANCH_COUNTERS)

static const struct driver_sample *last_sample(void)
{
	driver_flush(&rig.task->driver);
	assert_in_range(rig.nr_samples, 1, RIG_KEPT);
	return &rig.samples[rig.nr_samples - 1];
}

/* No CPU here has format 2 and two precise counters, so Sandy Bridge is given it. */
static void a_collision_costs_each_event_a_sample(void **state)
{
	(void)state;
	for (unsigned format = 1; format <= 3; format++) {
		const struct driver_event *events;

		rig_start("snb");
		rig.cpu.pebs_format = format;
		rig.task->driver.cpu = &rig.cpu;
		events = RIG_ADD(PRECISE(LOADS, .period = 1), PRECISE(STORES, .period = 1))->events;
		rig_run(0x1000, "lms", 0);
		assert_int_equal(last_sample()->ip, 0x1008);
		assert_int_equal(rig.nr_samples, format < 3 ? 2 : 4);
		assert_true(events[0].lost == (format < 3) && events[1].lost == (format < 3));
		assert_int_equal(driver_read(&rig.task->driver, events).count, 2);
	}
}

static void a_counter_that_is_not_precise_does_not_collide(void **state)
{
	(void)state;
	rig_start("knl");
	RIG_ADD(PRECISE(BRANCHES, .period = 1), { .spec.config = BRANCHES, .period = 1 });
	rig_run(0x1000, "j", 0x1000);
	assert_true(last_sample()->exact && rig.nr_samples == 2 && !rig.task->driver.stats.lost);
}

static void a_legacy_lbr_is_a_ring_under_its_top(void **state)
{
	(void)state;
	for (const struct cpu *cpu = cpus; cpu->lbr_format != 0x3f; cpu++) {
		rig_start(cpu->name);
		RIG_ADD({ { BRANCHES, .branch_filter = BRANCH_ANY }, .period = 35 });
		assert_true(rig_msr(0x1c8) == 0x001 && rig_msr(0x1d9) == 0x801);
		for (uint64_t i = 1; i <= 35; i++)
			rig_run(i << 12, "j", (i + 1) << 12);
		assert_true(rig_msr(0x1c9) == 3 && rig_msr(0x683) == 35 << 12 &&
			    rig_msr(0x6c2) == 35 << 12);
		assert_int_equal(last_sample()->nr_branches, cpu->lbr_depth);
		assert_int_equal(rig_msr(0x1d9), 0x801);
	}
}

static void sandy_bridge_has_the_mispredict_flag_in_the_source(void **state)
{
	(void)state;
	rig_start("snb");
	RIG_ADD(WITH_LBR(BRANCHES, BRANCH_ANY));
	rig_run(0x1000, "J", 0x2000);
	assert_int_equal(rig_msr(0x681), 0x8000000000001000);
	assert_true(last_sample()->branches[0].from == 0x1000 &&
		    last_sample()->branches[0].mispredicted);
}

static void a_call_stack_survives_another_tasks_turn(void **state)
{
	static const char *const names[] = { "skx", "icx", "spr", "ptl" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		rig_start(names[i]);
		RIG_ADD(WITH_LBR(LOADS, BRANCH_CALL_STACK));
		assert_int_equal(rig_msr(i < 2 ? 0x1c8 : 0x14ce), i < 2 ? 0x3c5 : 0x38000d);
		rig_run(0x1000, "c", 0x2000);
		rig_run(0x2000, "C", 0x3000);
		rig_run(0x3000, "c", 0x4000);
		rig_switch();
		RIG_ADD(WITH_LBR(LOADS, BRANCH_CALL_STACK));
		rig_run(0x8000, "c", 0x9000);
		rig_run(0x9000, "l", 0);
		assert_int_equal(last_sample()->nr_branches, 1);
		rig_switch();
		rig_run(0x4000, "r", 0x3004);
		rig_run(0x3004, "c", 0x3008); /* only fetches its own address */
		rig_run(0x3008, "l", 0);
		assert_int_equal(last_sample()->nr_branches, 2);
		assert_true(last_sample()->branches[0].from == 0x2000 &&
			    last_sample()->branches[1].from == 0x1000);
	}
}

static void branch_counters_come_in_enabling_order(void **state)
{
	(void)state;
	rig_start("srf");
	RIG_ADD(LOGGING_LEADER, LOGGER(BRANCHES),
		{ { 0xc0, .precise = 3, .branch_filter = BRANCH_COUNTERS }, .period = 1000 });
	rig_run(0x1000, "....j", 0x1000);
	assert_int_equal(rig_msr(0x1200) >> 32 & 0xff, 0x17);
	assert_int_equal(last_sample()->branches[0].occurrences, 0x35);
}

/* The loads of both land on one counter, whose event select is thus not written again. */
static void a_group_does_not_inherit_the_occurrences_of_another(void **state)
{
	(void)state;
	rig_start("lnl");
	for (int i = 0; i < 2; i++)
		RIG_ADD(LOGGING_LEADER, LOGGER(LOADS), LOGGER(STORES));
	rig_run(0x1000, "j", 0x2000);
	rig_run(0x2000, "ll", 0);
	assert_true(driver_tick(&rig.task->driver));
	rig_run(0x2008, "sj", 0x1000);
	assert_ptr_equal(last_sample()->event, rig.task->groups[1].events);
	assert_true(last_sample()->nr_branches == 1 &&
		    last_sample()->branches[0].occurrences == 0x11);
}

static void each_rule_of_branch_counters_has_its_status(void **state)
{
	(void)state;
	rig_start("gnr");
	assert_int_equal(RIG_OPEN(LOGGING_LEADER), DRIVER_NO_BRANCH_COUNTERS);
	rig_start("lnl");
	assert_int_equal(RIG_OPEN(LOGGING_LEADER, LOGGER(0x010000c4)), DRIVER_LOGS_WITH_FLAGS);
	assert_int_equal(RIG_OPEN(LOGGING_LEADER, LOGGER(0x100000001c4)), DRIVER_LOGS_WITH_FLAGS);
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_CALL_STACK), LOGGER(LOADS)),
			 DRIVER_LOGS_WITH_CALL_STACK);
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_CALL_STACK | BRANCH_COUNTERS)),
			 DRIVER_LOGS_WITH_CALL_STACK);
	assert_int_equal(
		RIG_OPEN(LOGGING_LEADER, LOGGER(0xc0), LOGGER(0xc0), LOGGER(0xc0), LOGGER(0xc0)),
		DRIVER_TOO_MANY_LOGGERS);
	assert_int_equal(RIG_OPEN(PRECISE(LOADS, .period = 9), LOGGER(LOADS)),
			 DRIVER_LOGS_WITHOUT_LBR);
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_COUNTERS)), DRIVER_LOGS_WITHOUT_LBR);
	assert_int_equal(RIG_OPEN({ .spec = { LOADS, .branch_filter = BRANCH_ANY },
				    .fields = SAMPLE_COUNTS },
				  LOGGER(LOADS)),
			 DRIVER_NEEDS_PERIOD);
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_ANY), LOGGER(0xc0), LOGGER(0xc0),
				  LOGGER(0xc0), LOGGER(0xc0)),
			 DRIVER_GROUP_DOES_NOT_FIT);
	assert_int_equal(RIG_OPEN(WITH_LBR(BRANCHES, BRANCH_ANY), LOGGER(0xc0), LOGGER(0xc0),
				  LOGGER(0xc0), LOGGER(0xc0)),
			 DRIVER_OK);
}

static void snapshots_give_counts_without_an_interrupt(void **state)
{
	static const char *const names[] = { "spr", "lnl", "lnl-e", "ptl", "cwf" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		rig_start(names[i]);
		RIG_ADD(PRECISE(BRANCHES, .period = 2, .fields = SAMPLE_COUNTS),
			{ .spec.config = 0xc0 }, PRECISE(LOADS, .period = 5));
		for (int round = 0; round < 7; round++)
			rig_run(0x1000, "ll.j", 0x1000);
		driver_flush(&rig.task->driver);
		assert_memory_equal(rig.samples[4].counts, ((uint64_t[]){ 6, 24, 12 }), 24);
		assert_int_equal(rig.task->driver.stats.pmis, i ? 0 : 5);
	}
}

static void counts_at_an_interrupt_include_records_in_the_buffer(void **state)
{
	(void)state;
	rig_start("spr");
	RIG_ADD({ .spec.config = BRANCHES, .period = 1, .fields = SAMPLE_COUNTS },
		PRECISE(LOADS, .period = 2));
	rig_run(0x1000, "lllllj", 0x1000);
	assert_ptr_equal(last_sample()->event, rig.task->groups[0].events);
	assert_int_equal(last_sample()->counts[1], 5);
}

static void a_period_must_fit_the_architectural_reload_value(void **state)
{
	(void)state;
	rig_start("lnl");
	assert_int_equal(RIG_OPEN(PRECISE(BRANCHES, .period = BIT(32))), DRIVER_OK);
	rig_start("ptl");
	assert_int_equal(RIG_OPEN(PRECISE(BRANCHES, .period = BIT(32))), DRIVER_PERIOD_TOO_LONG);
	RIG_ADD(PRECISE(BRANCHES, .period = UINT32_MAX, .first_period = 1));
	rig_run(0x1000, "j", 0x1000);
	assert_true(rig_msr(0x1903) == 0x8000000000000001 && rig_msr(0x1900) == 0xffff00000001);
}

static void overflows_into_a_full_buffer_are_lost_and_sampling_goes_on(void **state)
{
	static const struct {
		const char *cpu;
		unsigned room;
	} cases[] = { { "skx", 65536 / 200 }, { "lnl", 65536 / 32 }, { "ptl", 65536 / 64 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct driver_event *event;

		rig_start(cases[i].cpu);
		event = RIG_ADD(PRECISE(BRANCHES, .period = 2))->events;
		rig.masked = true;
		for (int round = 0; round < 5001; round++)
			rig_run(0x1000, "j", 0x1000);
		driver_handle_pmi(&rig.task->driver, 0x1000, NULL);
		assert_true(event->samples == cases[i].room && event->lost == 2500 - cases[i].room);
		rig_run(0x1000, "j", 0x1000);
		assert_int_equal(driver_read(&rig.task->driver, event).count, 5002);
		assert_int_equal(event->samples, cases[i].room + 1);
	}
}

static void a_missing_feature_is_named_before_a_precision(void **state)
{
	(void)state;
	rig_start("snb");
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_CALL_STACK)), DRIVER_NO_CALL_STACK);
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_COUNTERS)), DRIVER_NO_BRANCH_COUNTERS);
	assert_int_equal(RIG_OPEN(WITH_LBR(LOADS, BRANCH_ANY_CALL)), DRIVER_BAD_PRECISION);
}

static void hide_groups(uint32_t leaf, uint32_t subleaf, union cpuid *value)
{
	if (leaf == 0x23 && subleaf == 4)
		value->ebx = 0x20000000;
	if (leaf == 0x23 && subleaf == 5)
		*value = (union cpuid){ { 0x4, 0, 0, 0 } };
}

static void what_cpuid_hides_from_records_is_read_at_an_interrupt_or_refused(void **state)
{
	(void)state;
	rig_start("ptl-e");
	rig.edit_cpuid = hide_groups;
	rig_probe();
	assert_int_equal(RIG_OPEN(PRECISE(LOADS, .period = 1, .fields = SAMPLE_XMM)),
			 DRIVER_NO_XMM);
	assert_int_equal(RIG_OPEN(PRECISE(LOADS, .period = 1, .fields = SAMPLE_MEMORY)),
			 DRIVER_NO_MEMORY_FIELDS);
	assert_int_equal(RIG_OPEN({ { LOADS, .precise = 3 }, .period = 999 }),
			 DRIVER_BAD_PRECISION);
	RIG_ADD({ { BRANCHES, .precise = 2, .branch_filter = BRANCH_ANY },
		  .period = 1,
		  .fields = SAMPLE_COUNTS | SAMPLE_REGISTERS });
	assert_true(rig_msr(0x190b) == 0xa0000000ffffffff && rig_msr(0x3f5) == 0x1100000000);
	rig_run(0x1000, "j", 0x1000);
	assert_true(rig.nr_samples == 1 && rig.samples[0].nr_branches == 1 &&
		    rig.samples[0].counts[0] == 1);
}

static unsigned index_writes_at_sample;

static void note_index_writes(const struct driver_sample *sample)
{
	(void)sample;
	index_writes_at_sample += rig_count('W', 0x3f5);
}

static void a_drain_comes_before_the_change_from_large_to_single(void **state)
{
	(void)state;
	rig_start("ptl");
	RIG_ADD(PRECISE(BRANCHES, .period = 1));
	assert_true(rig_msr(0x3f5) == 0xf00100000000 && !rig_count('R', 0x3f5));
	rig_run(0x1000, "nnj", 0x1000);
	rig.nr_accesses = 0;
	rig.check_sample = note_index_writes;
	RIG_ADD(PRECISE(BRANCHES, .period = 9, .fields = SAMPLE_AT_ONCE));
	assert_true(rig.nr_samples == 3 && !index_writes_at_sample);
	assert_true(rig_count('R', 0x3f5) == 1 && rig_count('W', 0x3f5) == 1);
	assert_int_equal(rig_msr(0x3f5), 0x1100000000);
	assert_true(!rig_count('W', 0x1903) && rig_count('W', 0x1907) == 1);
}

static void registers_are_touched_only_where_they_must_be(void **state)
{
	struct rig_group *single;

	(void)state;
	rig_start("ptl");
	RIG_ADD(PRECISE(BRANCHES, .period = 1));
	RIG_ADD(PRECISE(BRANCHES, .period = 9000));
	for (int i = 0; i < 2000; i++)
		rig_run(0x1000, "j", 0x1000);
	assert_true(rig.task->driver.stats.pmis == 2 && rig_count('R', 0x3f5) == 2);
	single = RIG_ADD(PRECISE(BRANCHES, .period = 9, .fields = SAMPLE_AT_ONCE));
	driver_disable(&rig.task->driver, &single->group);
	assert_true(rig_count('R', 0x3f5) == 4 && rig_msr(0x3f5) == 0xf00100000000);
	driver_flush(&rig.task->driver);
	assert_true(rig_count('W', 0x1903) == 1 && rig_count('W', 0x3f4) == 1);
	assert_int_equal(rig.idle_writes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_collision_costs_each_event_a_sample),
		cmocka_unit_test(a_counter_that_is_not_precise_does_not_collide),
		cmocka_unit_test(a_legacy_lbr_is_a_ring_under_its_top),
		cmocka_unit_test(sandy_bridge_has_the_mispredict_flag_in_the_source),
		cmocka_unit_test(a_call_stack_survives_another_tasks_turn),
		cmocka_unit_test(branch_counters_come_in_enabling_order),
		cmocka_unit_test(a_group_does_not_inherit_the_occurrences_of_another),
		cmocka_unit_test(each_rule_of_branch_counters_has_its_status),
		cmocka_unit_test(snapshots_give_counts_without_an_interrupt),
		cmocka_unit_test(counts_at_an_interrupt_include_records_in_the_buffer),
		cmocka_unit_test(a_period_must_fit_the_architectural_reload_value),
		cmocka_unit_test(overflows_into_a_full_buffer_are_lost_and_sampling_goes_on),
		cmocka_unit_test(a_missing_feature_is_named_before_a_precision),
		cmocka_unit_test(what_cpuid_hides_from_records_is_read_at_an_interrupt_or_refused),
		cmocka_unit_test(a_drain_comes_before_the_change_from_large_to_single),
		cmocka_unit_test(registers_are_touched_only_where_they_must_be),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
