/* The PMU as it retires simulated batches: events of accesses, cycles, and what records say of
 * them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "accesses.h"
#include "base/memory.h"
#include "msrs.h"

#define RANGE	 0x1000000000000
#define ON	 0x410000 /* in an event select: enabled, for user mode */
#define ADAPTIVE (1ULL << 34)
#define CYCLES	 0x30a /* fixed counter 1 */

static const struct timing timing = { .width = 4, .megahertz = 2000 };
static struct processor *processor;
static uint64_t ds[56], buffer[1 << 16];
static unsigned nr_interrupts;

static void interrupt(void *user, uint64_t ip, const struct pebs_registers *registers)
{
	(void)user;
	(void)registers;
	assert_int_equal(ip, 0x2000);
	assert_int_equal(model_step(model), 1);
	put(CYCLES, RANGE - 10);
	nr_interrupts++;
}

static int power_off(void **state)
{
	(void)state;
	if (model) {
		model_free(model);
		processor_free(processor);
	}
	return 0;
}

/* Whatever the CPU, a hit in L1 takes 5 cycles, and a first touch of a page 280 + 30. */
static void power_on_with(const char *cpu, const struct timing *timing_used)
{
	struct memory_geometry geometry = *cpu_find("spr")->memory;
	struct memory_system *system;

	geometry.parts[PART_L1].latency = 5;
	geometry.memory_latency = 280;
	geometry.walk_latency = 30;
	geometry.prefetches = false;
	system = memory_system_new(&geometry);
	power_off(NULL);
	processor = processor_new(system, timing_used);
	memory_system_put(system);
	model = model_new(&(struct model_config){ .cpu = cpu_find(cpu),
						  .has_memory = true,
						  .timing = timing_used,
						  .interrupt = interrupt });
	ds[4] = ds[5] = (uintptr_t)buffer;
	ds[6] = ds[7] = ds[4] + sizeof(buffer);
	put(0x600, (uintptr_t)ds);
}

static void power_on(const char *cpu)
{
	power_on_with(cpu, &timing);
}

static void sample_on(unsigned counter, uint64_t select, uint64_t period)
{
	put(0x186 + counter, ON | select);
	put(0x4c1 + counter, ds[8 + counter] = RANGE - period);
	put(0x3f1, get(0x3f1) | 1 << counter);
	put(0x38f, get(0x38f) | 1 << counter);
}

static size_t nr_records(size_t size)
{
	return (ds[5] - ds[4]) / size;
}

static void run(const char *code, const uint64_t *memrefs)
{
	struct test_path path;
	struct trace_step step = { make_path_with_memrefs(&path, 0x1000, code), 0x1000 };

	model_retire(model, processor_run(processor, &(struct trace_batch){
							     &step, 1, memrefs,
							     .nr_memrefs = path.path.nr_memrefs }));
}

/* ---- Records ---- */

static void only_loads_above_the_threshold_get_a_record(void **state)
{
	const uint64_t memrefs[] = { make_memref(LOAD, 0x5008, 8), make_memref(LOAD, 0x5010, 8),
				     make_memref(STORE, 0x6000, 8),
				     make_memref(MODIFY | TAG_LOCKED, 0x5400, 8) };
	/* Memory with an STLB miss, and memory with a lock. Each latency is there twice. */
	static const uint64_t expected[][5] = { { 0x1004, 0x5008, 0x1a, 0x13600000136 },
						{ 0x1010, 0x5400, 0x2a, 0x11800000118 } };

	(void)state;
	power_on("spr");
	put(0x3f6, 5);
	put(0x3f2, 1);
	sample_on(1, ADAPTIVE | 0x01cd, 1);
	run(".llsm", memrefs);
	assert_int_equal(nr_records(64), 2);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(buffer[8 * i + 1], expected[i][0]);
		assert_memory_equal(&buffer[8 * i + 4], &expected[i][1], 32);
	}
}

static void a_precise_store_needs_its_enable_bit(void **state)
{
	uint64_t memref = make_memref(STORE, 0x5008, 8);

	(void)state;
	power_on("snb");
	sample_on(3, 0x02cd, 1);
	run("s", &memref);
	put(0x3f1, 1ULL << 63 | 0x8);
	run("s", &memref);
	assert_int_equal(nr_records(176), 2);
	assert_memory_equal(&buffer[19], ((uint64_t[]){ 0, 0, 0 }), 24);
	assert_memory_equal(&buffer[22 + 19], ((uint64_t[]){ 0x5008, 1, 0 }), 24);
}

static void retire_latency_is_the_wait_for_the_instruction(void **state)
{
	(void)state;
	power_on("spr");
	assert_false(get(0x345) >> 17 & 1);
	power_on("gnr");
	assert_true(get(0x345) >> 17 & 1);
	sample_on(0, 0x81d0, 1);
	run(".l", &(uint64_t){ make_memref(LOAD, 0x5000, 8) });
	assert_int_equal(buffer[0] >> 32, 32 << 16 | 305);
}

static void an_offcore_event_obeys_its_register(void **state)
{
	const uint64_t memrefs[] = { make_memref(LOAD, 0x5000, 8), make_memref(STORE, 0x6000, 8),
				     make_memref(STORE, 0x7000, 8), make_memref(STORE, 0x7000, 8) };

	(void)state;
	power_on("skx");
	put(0x186, ON | 0x01b7);
	put(0x187, ON | 0x01bb);
	put(0x1a6, 0x10001);
	put(0x1a7, 0x10002);
	put(0x38f, 0x3);
	run("lsss", memrefs);
	assert_true(get(0x4c1) == 1 && get(0x4c2) == 2);
}

/* ---- Cycles ---- */

static void cycles_need_a_timing(void **state)
{
	(void)state;
	power_on_with("spr", NULL);
	assert_false(model_write_msr(model, 0x38d, 0x20));
	assert_false(model_cpuid(model, 0x1c, 0).lbr.cycles);
	run("...", NULL);
	assert_int_equal(model_time(model), 3);
}

static void a_long_stall_loses_no_overflow(void **state)
{
	struct test_path first, second;
	const struct trace_step steps[] = { { make_path(&first, 0x1000, "...j"), 0x2000 },
					    { make_path_with_memrefs(&second, 0x2000, "l..."),
					      0 } };
	uint64_t memref = make_memref(LOAD, 0x5000, 8);

	(void)state;
	power_on("spr");
	put(CYCLES, RANGE - 10);
	put(0x38d, 0xa0);
	put(0x38f, 1ULL << 33);
	model_retire(model, processor_run(processor, &(struct trace_batch){ steps, 2, &memref,
									    .nr_memrefs = 1 }));
	/* Eight instructions in two cycles, and 305 more for the load. */
	assert_int_equal(nr_interrupts, 30);
	assert_int_equal(get(CYCLES), RANGE - 3);
	assert_int_equal(model_time(model), 153);
}

static void lbr_entries_have_the_cycles_since_the_last(void **state)
{
	uint64_t memref = make_memref(LOAD, 0x5000, 8);

	(void)state;
	power_on("spr");
	assert_true(model_cpuid(model, 0x1c, 0).lbr.cycles);
	put(0x14ce, 0x7f0005);
	run("..lt", &memref);
	run("..l....t", &memref);
	assert_int_equal(get(0x1201) << 1 >> 1, 1ULL << 60 | 306);
	assert_int_equal(get(0x1200) << 1 >> 1, 1ULL << 60 | 2);

	power_on("skx");
	put(0x1d9, 1);
	run("..lt", &memref);
	assert_int_equal(get(0xdc0 + get(0x1c9)) << 1 >> 1, 306);
}

/* Cycles for each of many turns of a loop with a branch that is taken one time in @one_in. */
static double cycles_per_turn(unsigned one_in)
{
	static const struct timing penalising = { 4, 20, 2000 };
	struct test_path taken, untaken, detour;
	const struct trace_step turns[][2] = {
		{ { make_path(&taken, 0x1000, ".t"), 0x1040 },
		  { make_path(&detour, 0x1040, ".j"), 0x1000 } },
		{ { make_path(&untaken, 0x1000, ".n.j"), 0x1000 } },
	};
	uint64_t seed = 3;

	power_on_with("spr", &penalising);
	put(0x38d, 0x20);
	put(0x38f, 1ULL << 33);
	for (unsigned i = 0; i < 50000; i++) {
		bool is_taken = !draw(&seed, one_in);
		struct trace_batch batch = { .steps = turns[!is_taken], .count = 1 + is_taken };

		model_retire(model, processor_run(processor, &batch));
	}
	return (double)get(CYCLES) / 50000;
}

static void a_branch_costs_cycles_only_if_it_is_hard_to_foresee(void **state)
{
	(void)state;
	assert_true(cycles_per_turn(1) < 1.01);
	/* One cycle for the instructions, and half of the penalty. */
	assert_float_equal(cycles_per_turn(2), 11, 1);
}

/* ---- Random batches ---- */

static const char *const codes[] = { "l.t", "sn.lj", ".mm..nlt", "lls", "..t", "sslllnsJ" };
static struct test_path paths[ARRAY_SIZE(codes)];

static const struct simulated_batch *run_random_batch(uint64_t *seed)
{
	static struct trace_step steps[TRACE_MAX_BATCH];
	static uint64_t memrefs[TRACE_MAX_BATCH * 8];
	struct trace_batch batch = { steps, draw(seed, TRACE_MAX_BATCH + 1), memrefs,
				     .nr_memrefs = 0 };

	for (size_t i = 0; i < batch.count; i++) {
		uint64_t which = draw(seed, ARRAY_SIZE(codes));

		steps[i] = (struct trace_step){
			make_path_with_memrefs(&paths[which], which << 12, codes[which]), 0x1000
		};
		for (const char *letter = codes[which]; *letter; letter++)
			if (strchr("lsm", *letter))
				memrefs[batch.nr_memrefs++] = make_memref(
					*letter == 'l'	 ? LOAD
					: *letter == 's' ? STORE
							 : MODIFY,
					draw(seed, draw(seed, 8) ? 1 << 14 : 1 << 23), 8);
	}
	return processor_run(processor, &batch);
}

/* Counter n samples the accesses that have all of @has and none of @lacks. */
static const struct {
	uint16_t code, has, lacks, period;
} events[] = {
	{ 0x02cd, ACCESS_STORE, 0, 1009 },
	{ 0x08d1, ACCESS_LOAD, ACCESS_L1, 101 },
	{ 0x81d0, ACCESS_LOAD, 0, 2003 },
	{ 0x11d0, ACCESS_LOAD | ACCESS_STLB_MISS, 0, 7 },
};

struct sampler {
	uint64_t seen;
	size_t next; /* record */
};

static void check_record(struct sampler *sampler, unsigned counter, uint64_t ip, uint64_t address)
{
	while (!(buffer[8 * sampler->next + 2] >> counter & 1))
		assert_true(++sampler->next < nr_records(64));
	assert_int_equal(buffer[8 * sampler->next + 1], ip);
	assert_int_equal(buffer[8 * sampler->next++ + 4], address);
}

static void check_samples(const struct simulated_batch *simulated, unsigned counter,
			  struct sampler *sampler)
{
	struct access_reader reader = { .simulated = simulated };
	struct outcome access;

	for (size_t step = 0; step < simulated->batch.count; step++) {
		const struct trace_path *path = simulated->batch.steps[step].path;

		for (unsigned i = 0; i < path->counts[TRACE_INSTRUCTION]; i++) {
			reader.end += path->insns[i].nr_memrefs;
			while (simulated_next_access(&reader, &access))
				if ((access.facts &
				     (events[counter].has | events[counter].lacks)) ==
					    events[counter].has &&
				    ++sampler->seen % events[counter].period == 0)
					check_record(sampler, counter,
						     path->start + path->insns[i].offset,
						     access.address);
		}
	}
}

static void each_sample_is_on_the_very_access_that_overflows(void **state)
{
	struct sampler samplers[ARRAY_SIZE(events)] = { 0 };
	uint64_t seed = 1;

	(void)state;
	power_on("spr");
	put(0x3f2, 1);
	for (unsigned i = 0; i < ARRAY_SIZE(events); i++)
		sample_on(i, ADAPTIVE | events[i].code, events[i].period);
	for (unsigned batch = 0; batch < 200; batch++) {
		const struct simulated_batch *simulated = run_random_batch(&seed);

		model_retire(model, simulated);
		for (unsigned i = 0; i < ARRAY_SIZE(events); i++) {
			check_samples(simulated, i, &samplers[i]);
			assert_int_equal(get(0x4c1 + i) - ds[8 + i],
					 samplers[i].seen % events[i].period);
		}
	}
	assert_true(nr_records(64) > 300);
}

/* Sampling at @period decides how finely the batches are taken apart, and nothing else. */
static void totals_when_sampling(uint64_t period, uint64_t *totals)
{
	static const uint32_t registers[] = { CYCLES, 0x10, 0x4c2, 0x4c3, 0x1200, 0x1207 };
	static const struct timing penalising = { 6, 17, 2500 };
	uint64_t seed = 2;

	power_on_with("spr", &penalising);
	put(0x187, ON | 0x01d1);
	put(0x188, ON | 0x00c5);
	put(0x38d, 0x20);
	put(0x38f, 1ULL << 33 | 0x6);
	put(0x14ce, 0x770005); /* a full log would start anew at each of these unconnected paths */
	sample_on(0, 0x00c0, period);
	for (unsigned batch = 0; batch < 20; batch++) {
		ds[5] = ds[4];
		model_retire(model, run_random_batch(&seed));
	}
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		assert_int_not_equal(totals[i] = get(registers[i]), 0);
}

static void summing_and_walking_give_the_same_totals(void **state)
{
	uint64_t summed[8] = { 0 }, walked[8] = { 0 };

	(void)state;
	totals_when_sampling(1 << 30, summed);
	for (uint64_t period = 1; period < 10000; period *= 19) {
		totals_when_sampling(period, walked);
		assert_memory_equal(summed, walked, sizeof(summed));
	}
}

static void a_range_is_sampled_line_by_line(void **state)
{
	struct test_path path;
	struct trace_step step = { make_path(&path, 0x1000, "s"), 0 };
	const uint64_t memrefs[] = { make_memref(STORE | TAG_RANGE, 0x10008, 1), 0x4000 };

	(void)state;
	path.path.nr_memrefs = path.insns[0].nr_memrefs = 2;
	power_on("spr");
	put(0x3f2, 1);
	sample_on(0, ADAPTIVE | 0x02cd, 100);
	model_retire(model, processor_run(processor, &(struct trace_batch){ &step, 1, memrefs,
									    .nr_memrefs = 2 }));
	assert_int_equal(nr_records(64), 2);
	assert_true(buffer[4] == 0x10000 + 99 * 64 && buffer[12] == 0x10000 + 199 * 64);
	assert_int_equal(get(0x4c1), RANGE - 100 + 57);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_loads_above_the_threshold_get_a_record),
		cmocka_unit_test(a_precise_store_needs_its_enable_bit),
		cmocka_unit_test(retire_latency_is_the_wait_for_the_instruction),
		cmocka_unit_test(an_offcore_event_obeys_its_register),
		cmocka_unit_test(cycles_need_a_timing),
		cmocka_unit_test(a_long_stall_loses_no_overflow),
		cmocka_unit_test(lbr_entries_have_the_cycles_since_the_last),
		cmocka_unit_test(a_branch_costs_cycles_only_if_it_is_hard_to_foresee),
		cmocka_unit_test(each_sample_is_on_the_very_access_that_overflows),
		cmocka_unit_test(summing_and_walking_give_the_same_totals),
		cmocka_unit_test(a_range_is_sampled_line_by_line),
	};

	return cmocka_run_group_tests(tests, NULL, power_off);
}
