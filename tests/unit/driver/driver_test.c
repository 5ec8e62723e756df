/* The driver against a bare register file, in which the tests play the silicon with raw values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/memory.h"
#include "driver/driver.h"

#define RANGE		  0x1000000000000
#define USER_ANY	  (BRANCH_USER | BRANCH_ANY)
#define ADD(config_, ...) add(config_, (struct asked){ __VA_ARGS__ })
#define MUST_ADD(...)	  assert_int_equal(ADD(__VA_ARGS__), DRIVER_OK)

struct asked {
	uint64_t period, first_period, branch_filter;
	unsigned precise, batch;
};

static struct driver_event events[16];
static struct demand demands[16];
static struct driver_group groups[16];
static unsigned nr_events;
static struct driver driver;
static struct driver_memory memory;
static uint64_t msrs[0x2000];
static union cpuid leaves[0x20];
static struct driver_sample samples[8];
static unsigned nr_samples;

static uint64_t read_msr(void *user, uint32_t msr)
{
	(void)user;
	return msrs[msr];
}

static void write_msr(void *user, uint32_t msr, uint64_t value)
{
	(void)user;
	msrs[msr] = value;
	if (msr == 0x390)
		msrs[0x38e] &= ~value;
}

static union cpuid cpuid(void *user, uint32_t leaf, uint32_t subleaf)
{
	(void)user;
	return leaves[subleaf ? 0 : leaf];
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	(void)user;
	samples[nr_samples++ % ARRAY_SIZE(samples)] = *sample;
}

static uint64_t next_period(void *user, const struct driver_event *event)
{
	(void)user;
	(void)event;
	return 50;
}

static enum driver_status probe(void)
{
	static const struct driver_hooks hooks = {
		read_msr, write_msr, cpuid, .sample = take_sample, .next_period = next_period,
	};

	nr_events = 0;
	return driver_init(&driver, &(struct driver_config){ &hooks, .memory = &memory });
}

/* As a group of its own. */
static enum driver_status add(uint64_t config, struct asked asked)
{
	struct driver_group *group = &groups[nr_events];
	enum driver_status status;
	unsigned refused;

	*group = (struct driver_group){ &events[nr_events], &demands[nr_events], .count = 1 };
	group->events->request = (struct driver_request){
		{ .config = config,
		  .precise = asked.precise,
		  .branch_filter = asked.branch_filter },
		.period = asked.period,
		.first_period = asked.first_period,
		.batch = asked.batch,
	};
	status = driver_open(&driver, group, &refused);
	if (status == DRIVER_OK)
		driver_enable(&driver, &groups[nr_events++]);
	return status;
}

static void power_on(void)
{
	memset(msrs, 0, sizeof(msrs));
	nr_samples = 0;
	msrs[0x345] = 0x647f;
	leaves[0x1] = (union cpuid){ { 0x806f8, 0, 0x8004, 0x200000 } };
	leaves[0x7] = (union cpuid){ { 0, 0, 0, 0x80000 } };
	leaves[0xa] = (union cpuid){ { 0x08300805, 0, 0xf, 0x8604 } };
	leaves[0x1c] = (union cpuid){ { 0x4000000b, 7, 7, 0 } };
	assert_int_equal(probe(), DRIVER_OK);
}

static uint64_t *ds(unsigned offset)
{
	return (uint64_t *)(msrs[0x600] + offset);
}

static void put_record(const uint64_t *words)
{
	size_t size = words[0] >> 48;

	memcpy((void *)*ds(0x28), words, size);
	*ds(0x28) += size;
}

static void put_basic(uint64_t ip, uint64_t counters)
{
	put_record((const uint64_t[]){ 0x0020000000000000, ip, counters, 5 });
}

static void interrupt(uint64_t status)
{
	msrs[0x38e] = status;
	driver_handle_pmi(&driver, 0x401234, NULL);
	assert_int_equal(msrs[0x38e], 0);
}

static void counting_programs_a_fixed_and_a_general_counter(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc0, 0);
	MUST_ADD(0x20c4, 0);
	driver_switch_in(&driver);
	assert_int_equal(msrs[0x38d], 0xa);
	assert_int_equal(msrs[0x186], 0x5120c4);
	assert_int_equal(msrs[0x309], 0x800000000001);
	assert_int_equal(msrs[0x4c1], 0x800000000001);
	assert_int_equal(msrs[0x38f], 0x100000001);
	assert_int_equal(msrs[0x3f1] | msrs[0x14ce], 0);
}

static void a_count_outgrows_its_counter(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc4, 0);
	driver_switch_in(&driver);
	for (int i = 0; i < 5; i++) {
		msrs[0x4c1] = 0;
		interrupt(0x1);
	}
	msrs[0x4c1] += 42;
	driver_switch_out(&driver);
	assert_int_equal(driver_read(&driver, &events[0]).count, 5 * 0x7fffffffffff + 42);
	assert_int_equal(nr_samples, 0);
}

static void large_pebs_with_branch_stacks_is_programmed_as_the_manual_says(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0x20c4, .period = 1000, .first_period = 7, .precise = 2,
		 .branch_filter = USER_ANY);
	driver_switch_in(&driver);
	assert_int_equal(msrs[0x186], 0x4004120c4);
	assert_int_equal(msrs[0x4c1], RANGE - 7);
	assert_int_equal(*ds(0x40), RANGE - 1000);
	assert_int_equal(msrs[0x3f1], 0x1);
	assert_int_equal(msrs[0x3f2], 0x1f000008);
	assert_int_equal(msrs[0x14ce], 0x7f0005);
	assert_int_equal(msrs[0x14cf], 32);
	assert_int_equal(msrs[0x1d9], 0x800);
	assert_int_equal(*ds(0x30) - *ds(0x20), 65536);
	assert_int_equal(*ds(0x38) - *ds(0x20), 65536 - 12 * 800);

	driver_switch_out(&driver);
	assert_int_equal(msrs[0x38f] | msrs[0x3f1] | msrs[0x14ce] | msrs[0x1d9], 0);
}

static void precise_distribution_of_instructions_uses_fixed_counter_0(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc0, .period = 128, .precise = 3);
	driver_switch_in(&driver);
	assert_int_equal(msrs[0x38d], 0x2);
	assert_int_equal(msrs[0x3f1], 0x100000000);
	assert_int_equal(*ds(0x80), RANGE - 128);
	assert_int_equal(*ds(0x38) - *ds(0x20), 2036 * 32);
}

static void each_filter_sets_its_hardware_classes(void **state)
{
	static const uint64_t cases[][2] = {
		{ 1 << 3, 0x7f0005 },  { 1 << 4, 0x580005 },
		{ 1 << 5, 0x600005 },  { 1 << 6, 0x100005 },
		{ 1 << 10, 0x010005 }, { 1 << 12, 0x040005 },
		{ 1 << 13, 0x080005 }, { 1 << 10 | 1 << 13, 0x090005 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		power_on();
		MUST_ADD(0xc0, .period = 9, .branch_filter = cases[i][0]);
		driver_switch_in(&driver);
		assert_int_equal(msrs[0x14ce], cases[i][1]);
	}
}

static const struct driver_sample *sample_of_branches(uint64_t filter)
{
	static const uint64_t record[100] = {
		0x032000001f000008,
		0x401010,
		0x1,
		999,
		0x401010,
		0x402000,
		0x9400000000000011, /* a mispredicted call, 17 cycles */
		0xffffffffffffffff,
		0x401000,
		0x0800000000000000, /* back from the kernel */
		0x400f00,
		0x400f80,
		0x0800000000000000, /* a far branch */
		0x400e00,
		0x400e80,
		0x0300000000000022, /* an indirect call, cycles not valid */
	};

	power_on();
	MUST_ADD(0xc4, .period = 9, .precise = 2, .branch_filter = filter);
	driver_switch_in(&driver);
	put_record(record);
	driver_flush(&driver);
	assert_int_equal(nr_samples, 1);
	return &samples[0];
}

static void a_record_becomes_a_sample_with_filtered_branches(void **state)
{
	const struct driver_sample *sample = sample_of_branches(BRANCH_ANY_CALL);
	const struct driver_branch *branches = sample->branches;

	(void)state;
	assert_true(sample->ip == 0x401010 && sample->tsc == 999 && sample->period == 9);
	assert_int_equal(sample->nr_branches, 2);
	assert_true(branches[0].from == 0x401010 && branches[0].to == 0x402000);
	assert_true(branches[0].type == 4 && branches[0].cycles == 17);
	assert_true(branches[0].mispredicted && !branches[0].predicted);
	assert_true(branches[1].from == 0x400e00 && branches[1].cycles == 0);
	assert_true(branches[1].predicted && !branches[1].mispredicted);
	assert_true(driver.stats.pebs_records == 1 && driver.stats.pebs_bytes == 800);

	assert_int_equal(sample_of_branches(BRANCH_ANY)->nr_branches, 3);
}

static void flags_and_cycles_can_be_left_out(void **state)
{
	const struct driver_branch *branches =
		sample_of_branches(BRANCH_ANY | BRANCH_NO_FLAGS | BRANCH_NO_CYCLES)->branches;

	(void)state;
	assert_false(branches[0].mispredicted || branches[0].cycles || branches[1].predicted);
}

static void a_shared_record_gives_each_event_a_sample(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc4, .period = 10, .precise = 2);
	MUST_ADD(0xc0, .period = 20, .precise = 2);
	driver_switch_in(&driver);
	put_basic(0x10, 0x2);
	put_basic(0x20, 0x3);
	interrupt(1ULL << 62);
	assert_int_equal(nr_samples, 3);
	assert_true(samples[0].event == &events[1] && samples[0].ip == 0x10 &&
		    samples[0].period == 20);
	assert_true(samples[1].event == &events[0] && samples[1].ip == 0x20 &&
		    samples[1].period == 10);
	assert_true(samples[2].event == &events[1] && samples[2].ip == 0x20);
	assert_true(driver.stats.pmis == 1 && driver.stats.drains == 1);
}

static void a_sample_carries_the_period_that_produced_it(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc4, .period = 1000, .first_period = 3, .precise = 2, .batch = 1);
	driver_switch_in(&driver);
	put_basic(1, 0x1);
	driver_flush(&driver);

	/* The counter has been reloaded already, so the old period has one more sample to come. */
	assert_int_equal(*ds(0x40), RANGE - 50);
	put_basic(2, 0x1);
	put_basic(3, 0x1);
	msrs[0x4c1] = RANGE - 20;
	assert_int_equal(driver_read(&driver, &events[0]).count, 3 + 1000 + 50 + 30);
	assert_true(samples[0].period == 3 && samples[1].period == 1000 && samples[2].period == 50);
}

static void a_flush_does_not_put_off_the_end_of_a_batch(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc4, .period = 9, .precise = 2, .batch = 10);
	driver_switch_in(&driver);
	put_basic(1, 0x1);
	driver_flush(&driver);
	assert_int_equal(*ds(0x38) - *ds(0x28), 9 * 32);
	while (*ds(0x28) < *ds(0x38))
		put_basic(1, 0x1);
	interrupt(1ULL << 62);
	assert_int_equal(*ds(0x38) - *ds(0x28), 10 * 32);
}

static void overflows_into_a_full_buffer_are_counted_as_lost(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc4, .period = 10, .precise = 2);
	driver_switch_in(&driver);
	while (*ds(0x28) < *ds(0x30))
		put_basic(1, 0x1);
	msrs[0x4c1] = 24;
	interrupt(1ULL << 62 | 0x1);
	assert_int_equal(nr_samples, 2048);
	assert_int_equal(driver.stats.lost, 3);
	assert_int_equal(msrs[0x4c1], RANGE - 6);
	assert_int_equal(driver_read(&driver, &events[0]).count, 2049 * 10 + 24);
}

static void an_interrupt_sample_reads_the_lbr_and_makes_up_for_skid(void **state)
{
	(void)state;
	power_on();
	MUST_ADD(0xc4, .period = 100, .branch_filter = USER_ANY);
	driver_switch_in(&driver);
	msrs[0x4c1] = 3;
	msrs[0x10] = 77;
	msrs[0x1500] = 0xa0;
	msrs[0x1600] = 0xb0;
	msrs[0x1200] = 0x8500000000000000;
	interrupt(1ULL << 58 | 0x1);
	assert_true(nr_samples == 1 && samples[0].ip == 0x401234 && samples[0].tsc == 77);
	assert_true(samples[0].nr_branches == 1 && samples[0].branches[0].to == 0xb0);
	assert_true(samples[0].branches[0].mispredicted && samples[0].branches[0].type == 5);
	assert_int_equal(msrs[0x4c1], RANGE - 97);
	assert_int_equal(msrs[0x38f], 0x1);
}

static void each_bad_request_has_its_own_status(void **state)
{
	(void)state;
	power_on();
	assert_int_equal(ADD(0x4000c0, 0), DRIVER_BAD_CONFIG);
	assert_int_equal(ADD(0xc0, .period = RANGE / 2), DRIVER_PERIOD_TOO_LONG);
	assert_int_equal(ADD(0xc0, .period = 127, .precise = 3), DRIVER_PERIOD_TOO_SHORT);
	assert_int_equal(ADD(0xc0, .precise = 2), DRIVER_NEEDS_PERIOD);
	assert_int_equal(ADD(0x1cd, .period = 999, .precise = 3), DRIVER_BAD_PRECISION);
	assert_int_equal(ADD(0xc0, .period = 9, .branch_filter = BRANCH_USER),
			 DRIVER_FILTER_WITHOUT_CLASS);
	assert_int_equal(ADD(0xc0, .period = 9, .branch_filter = USER_ANY | 1 << 9),
			 DRIVER_UNSUPPORTED_FILTER);
	assert_int_equal(nr_events, 0);
}

static void earlier_events_move_aside(void **state)
{
	(void)state;
	power_on();
	for (int i = 0; i < 4; i++)
		MUST_ADD(0xc4, 0);
	for (int i = 0; i < 4; i++)
		MUST_ADD(0x81d0, 0);
	MUST_ADD(0xc0, 0);
	driver_switch_in(&driver);
	for (int i = 0; i < 8; i++)
		assert_int_equal(msrs[0x186 + i] & 0xffff, i < 4 ? 0x81d0 : 0xc4);
}

static void events_that_take_turns_keep_their_counts_and_times(void **state)
{
	struct driver_count first, second;

	(void)state;
	power_on();
	MUST_ADD(0x02cd, 0);
	MUST_ADD(0x04a4, 0);
	driver_switch_in(&driver);
	for (unsigned turn = 0; turn < 3; turn++) {
		assert_int_equal(msrs[0x186] & 0xffff, turn % 2 ? 0x04a4 : 0x02cd);
		msrs[0x4c1] += 7;
		msrs[0x10] += 100;
		assert_true(driver_tick(&driver));
	}
	first = driver_read(&driver, &events[0]);
	second = driver_read(&driver, &events[1]);
	assert_true(first.count == 14 && first.time_running == 200 && first.time_enabled == 300);
	assert_true(second.count == 7 && second.time_running == 100 && second.time_enabled == 300);
}

static void what_a_hypervisor_hides_is_not_used(void **state)
{
	(void)state;
	power_on();
	leaves[0x7].edx = 0;
	leaves[0xa].eax = 0x08300105;
	msrs[0x345] = 0x2000;
	assert_int_equal(probe(), DRIVER_OK);
	assert_int_equal(ADD(0xc4, .period = 9, .precise = 1), DRIVER_NO_PEBS);
	assert_int_equal(ADD(0xc4, .period = 9, .branch_filter = USER_ANY), DRIVER_NO_LBR);
	MUST_ADD(0xc4, 0);
	MUST_ADD(0xc4, 0);
	driver_switch_in(&driver);
	assert_int_equal(msrs[0x38f], 0x1);

	leaves[0xa].eax = 0;
	assert_int_equal(probe(), DRIVER_NO_PMU);
	leaves[0x1].eax = 0xa00f11;
	assert_int_equal(probe(), DRIVER_UNKNOWN_CPU);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counting_programs_a_fixed_and_a_general_counter),
		cmocka_unit_test(a_count_outgrows_its_counter),
		cmocka_unit_test(large_pebs_with_branch_stacks_is_programmed_as_the_manual_says),
		cmocka_unit_test(precise_distribution_of_instructions_uses_fixed_counter_0),
		cmocka_unit_test(each_filter_sets_its_hardware_classes),
		cmocka_unit_test(a_record_becomes_a_sample_with_filtered_branches),
		cmocka_unit_test(flags_and_cycles_can_be_left_out),
		cmocka_unit_test(a_shared_record_gives_each_event_a_sample),
		cmocka_unit_test(a_sample_carries_the_period_that_produced_it),
		cmocka_unit_test(a_flush_does_not_put_off_the_end_of_a_batch),
		cmocka_unit_test(overflows_into_a_full_buffer_are_counted_as_lost),
		cmocka_unit_test(an_interrupt_sample_reads_the_lbr_and_makes_up_for_skid),
		cmocka_unit_test(each_bad_request_has_its_own_status),
		cmocka_unit_test(earlier_events_move_aside),
		cmocka_unit_test(events_that_take_turns_keep_their_counts_and_times),
		cmocka_unit_test(what_a_hypervisor_hides_is_not_used),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
