/* Caches, TLBs and coherence, beside a reference that is as plain as can be. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "accesses.h"
#include "arch/cpu.h"
#include "base/memory.h"
#include "model/cache/internal.h"
#include "model/timing/processor.h"

#define MAX_CORES   70
#define MAX_ENTRIES 512
#define TLB_FACTS   (ACCESS_DTLB_MISS | ACCESS_STLB_MISS)

/* ---- The reference: no hit filter, no snoop filter, and a clock that never overflows ---- */

struct entry {
	uint64_t key, age; /* it is empty if its age is 0 */
	bool is_modified;
};

static struct memory_geometry geometry;
static struct entry entries[MAX_CORES][NR_MEMORY_PARTS][MAX_ENTRIES];
static unsigned nr_cores;
static uint64_t now;

static struct entry *set_of(unsigned core, enum memory_part part, uint64_t key)
{
	size_t ways = geometry.parts[part].ways, sets = geometry.parts[part].entries / ways;

	return &entries[part == PART_L3 ? 0 : core][part][(uint32_t)key % sets * ways];
}

static struct entry *find(unsigned core, enum memory_part part, uint64_t key)
{
	struct entry *set = set_of(core, part, key);

	for (unsigned way = 0; way < geometry.parts[part].ways; way++)
		if (set[way].age && set[way].key == key)
			return &set[way];
	return NULL;
}

static struct entry *oldest(unsigned core, enum memory_part part, uint64_t key)
{
	struct entry *set = set_of(core, part, key), *found = set;

	for (unsigned way = 0; way < geometry.parts[part].ways; way++)
		found = set[way].age < found->age ? &set[way] : found;
	return found;
}

static bool use(unsigned core, enum memory_part part, uint64_t key)
{
	struct entry *found;

	if (!geometry.parts[part].entries)
		return false;
	found = find(core, part, key);
	*(found ? found : oldest(core, part, key)) =
		(struct entry){ key, ++now, found && found->is_modified };
	return found;
}

static unsigned ask_others(unsigned core, uint64_t line, bool writes)
{
	unsigned facts = 0;

	for (unsigned i = 0; i < 2 * nr_cores; i++) {
		struct entry *held =
			i / 2 == core ? NULL : find(i / 2, i % 2 ? PART_L2 : PART_L1, line);

		if (!held)
			continue;
		facts = held->is_modified || facts == ACCESS_SNOOP_HITM ? ACCESS_SNOOP_HITM
									: ACCESS_SNOOP_HIT;
		*held = (struct entry){ line, writes ? 0 : held->age, false };
	}
	return facts;
}

static unsigned expected_level(unsigned core, uint64_t line, bool writes)
{
	bool in_l1 = use(core, PART_L1, line), in_l2;
	struct entry *entry = find(core, PART_L1, line);
	unsigned snooped;

	if (in_l1 && (!writes || entry->is_modified))
		return ACCESS_L1;
	in_l2 = use(core, PART_L2, line);
	entry->is_modified |= writes;
	find(core, PART_L2, line)->is_modified |= writes;
	snooped = writes || !in_l2 ? ask_others(core, line, writes) : 0;
	if (!snooped && (in_l1 || in_l2))
		return in_l1 ? ACCESS_L1 : ACCESS_L2;
	return use(core, PART_L3, line) || snooped ? ACCESS_L3 | snooped : ACCESS_MEMORY;
}

static unsigned expected_of_line(unsigned core, uint64_t line, bool writes)
{
	unsigned facts = expected_level(core, line, writes);

	if (writes && facts != ACCESS_L1)
		facts |= ACCESS_FOR_OWNERSHIP;
	if (!use(core, PART_DTLB, line / 64))
		facts |= use(core, PART_STLB, line / 64) ? ACCESS_DTLB_MISS : TLB_FACTS;
	return facts;
}

/* With the latencies of make_geometry(). */
static unsigned expected_latency(unsigned facts)
{
	unsigned data = facts & ACCESS_L1   ? 4
			: facts & ACCESS_L2 ? 14
			: facts & ACCESS_L3 ? 60
					    : 200;
	unsigned page = facts & ACCESS_STLB_MISS ? 30 : facts & ACCESS_DTLB_MISS ? 7 : 0;

	return (facts & ACCESS_SNOOP_HITM ? 110 : data) + page;
}

/* ---- Running both ---- */

static struct processor *processors[MAX_CORES];

static void power_on(unsigned cores, enum vectors vectors)
{
	struct memory_system *system = memory_system_with(&geometry, vectors);

	for (unsigned core = 0; core < nr_cores; core++)
		processor_free(processors[core]);
	memset(entries, 0, sizeof(entries));
	for (nr_cores = 0; nr_cores < cores; nr_cores++)
		processors[nr_cores] = processor_new(system, NULL);
	memory_system_put(system);
}

static struct access_reader run(unsigned core, const uint64_t *memrefs, size_t count)
{
	static struct test_path path;
	static struct trace_step step = { &path.path, 0 };

	make_path(&path, 0x1000, "m");
	path.path.nr_memrefs = count;
	return (struct access_reader){
		.simulated = processor_run(
			processors[core],
			&(struct trace_batch){ &step, 1, memrefs, .nr_memrefs = count }),
		.end = count,
	};
}

static unsigned facts_of(unsigned core, unsigned tag, uint64_t address)
{
	uint64_t memref = make_memref(tag, address, 8);
	struct access_reader reader = run(core, &memref, 1);
	struct outcome access;

	assert_true(simulated_next_access(&reader, &access));
	return access.facts & ~(ACCESS_LOAD | ACCESS_STORE | TLB_FACTS);
}

struct checker {
	struct access_reader reader;
	struct outcome rest; /* of the present run */
};

static void expect(struct checker *checker, uint64_t address, unsigned facts)
{
	if (!checker->rest.count)
		assert_true(simulated_next_access(&checker->reader, &checker->rest));
	assert_int_equal(checker->rest.address, address);
	assert_int_equal(checker->rest.facts, facts);
	assert_int_equal(checker->rest.latency, expected_latency(facts));
	checker->rest.count--;
	checker->rest.address = (address | 63) + 1;
}

static void check_memref(struct checker *checker, unsigned core, const uint64_t *memref)
{
	unsigned tag = *memref >> 48, flags = tag & TAG_LOCKED ? ACCESS_LOCKED : 0, facts, second;
	unsigned operation = tag & LOAD ? ACCESS_LOAD : ACCESS_STORE;
	uint64_t address = *memref & TRACE_ADDRESS_MASK;

	for (uint64_t at = address; tag & TAG_RANGE && at < address + memref[1]; at = (at | 63) + 1)
		expect(checker, at, operation | expected_of_line(core, at / 64, tag & STORE));
	if (tag & TAG_RANGE || !(tag & MODIFY))
		return;
	facts = expected_of_line(core, address / 64, tag & STORE);
	if (address % 64 + (tag & TAG_SIZE_MASK) >= 64) {
		second = expected_of_line(core, address / 64 + 1, tag & STORE);
		facts = expected_latency(second) > expected_latency(facts) ? second : facts;
		flags |= ACCESS_SPLIT;
	}
	expect(checker, address,
	       facts | flags | (tag & TAG_PREFETCH ? ACCESS_PREFETCH : operation));
	if ((tag & MODIFY) == MODIFY && !(tag & TAG_PREFETCH))
		expect(checker, address, ACCESS_STORE | ACCESS_L1 | flags);
}

/* Mostly near the last one. The areas agree in their filter entries, and two in their tags as well.
 */
static uint64_t random_address(uint64_t *seed, uint64_t last)
{
	static const uint64_t areas[] = { 0, 0x20000, 0x7f0000020000, 0x7fc000020000 };

	if (draw(seed, 3))
		return last ^ draw(seed, draw(seed, 2) ? 256 : 32);
	return areas[draw(seed, 4)] + draw(seed, 1 << (8 + draw(seed, 9)));
}

static size_t random_memrefs(uint64_t *seed, uint64_t *memrefs, size_t room)
{
	static const unsigned tags[] = {
		LOAD, STORE, MODIFY, MODIFY | TAG_LOCKED, LOAD | TAG_PREFETCH, MODIFY | TAG_PREFETCH
	};
	size_t count = 0, wanted = draw(seed, room);
	uint64_t address = 0;

	while (count < wanted) {
		unsigned choice = draw(seed, 40);

		address = random_address(seed, address);
		if (choice == 0) {
			memrefs[count++] = make_memref(tags[draw(seed, 2)] | TAG_RANGE, address, 1);
			memrefs[count++] = draw(seed, 2) ? draw(seed, 700) : 0;
		} else {
			memrefs[count++] =
				choice == 1 ? TRACE_NO_ACCESS
					    : make_memref(tags[draw(seed, choice < 9 ? 6 : 2)],
							  address, 1 << draw(seed, 7));
		}
	}
	return count;
}

static void make_geometry(const uint16_t sets_and_ways[NR_MEMORY_PARTS][2])
{
	static const uint16_t latencies[] = { 4, 14, 60, 0, 7 };

	geometry = (struct memory_geometry){ .memory_latency = 200,
					     .snoop_latency = 110,
					     .walk_latency = 30 };
	for (unsigned i = 0; i < NR_MEMORY_PARTS; i++)
		geometry.parts[i] =
			(struct part_geometry){ sets_and_ways[i][0] * sets_and_ways[i][1],
						sets_and_ways[i][1], latencies[i] };
}

/* A processor starts with a pointer to its hierarchy. */
static void bring_clocks_near_their_end(unsigned core)
{
	struct hierarchy *hierarchy = *(struct hierarchy **)processors[core];

	hierarchy->clock = CACHE_LAST_AGE;
}

static void compare_on_random_trace(uint64_t seed, unsigned cores)
{
	for (unsigned batch = 0; batch < 600; batch++) {
		uint64_t memrefs[1200];
		size_t count =
			random_memrefs(&seed, memrefs, batch % 50 ? 64 : ARRAY_SIZE(memrefs));
		unsigned core = draw(&seed, cores);
		struct checker checker = { .reader = run(core, memrefs, count) };

		for (size_t i = 0; i < count; i++)
			check_memref(&checker, core, &memrefs[i]);
		assert_false(checker.rest.count ||
			     simulated_next_access(&checker.reader, &checker.rest));
		if (batch == 300)
			bring_clocks_near_their_end(core);
	}
}

static void random_traces_fare_as_in_the_reference(void **state)
{
	static const uint16_t shapes[][NR_MEMORY_PARTS][2] = {
		{ { 4, 4 }, { 8, 8 }, { 16, 16 }, { 2, 2 }, { 4, 4 } },
		{ { 2, 12 }, { 3, 20 }, { 13, 35 }, { 1, 17 }, { 3, 12 } },
		{ { 4, 8 }, { 32, 1 }, { 0, 16 }, { 4, 1 }, { 1, 48 } },
	};
	static const unsigned cores[] = { 1, 3, MAX_CORES };

	(void)state;
	for (enum vectors vectors = 0; vectors <= vectors_widest(); vectors++) {
		for (unsigned i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(cores); i++) {
			make_geometry(shapes[i / ARRAY_SIZE(cores)]);
			power_on(cores[i % ARRAY_SIZE(cores)], vectors);
			compare_on_random_trace(i + 100 * vectors, nr_cores);
		}
	}
}

/* ---- What the reference lacks ---- */

static void power_on_default(unsigned cores)
{
	geometry = *cpu_find("spr")->memory;
	power_on(cores, vectors_widest());
}

static unsigned misses_of_walk(uint64_t start, int64_t stride)
{
	unsigned misses = 0;

	for (int i = 0; i < 2000; i++)
		misses += facts_of(0, LOAD, start + i * stride) == ACCESS_MEMORY;
	return misses;
}

static void the_prefetcher_follows_strides_across_pages(void **state)
{
	static const int strides[] = { 8, 64, -64, 80, 128, 320, -1024 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(strides); i++) {
		power_on_default(1);
		assert_in_range(misses_of_walk(1 << 30, strides[i]), 3, 4);
	}
	power_on_default(1);
	assert_int_equal(misses_of_walk(1 << 30, 4096), 2000);
	geometry.prefetches = false;
	power_on(1, vectors_widest());
	assert_int_equal(misses_of_walk(1 << 30, 64), 2000);
}

static void the_prefetcher_leaves_the_lines_of_other_cores(void **state)
{
	(void)state;
	power_on_default(2);
	facts_of(1, STORE, (1 << 30) + 2000 * 64);
	misses_of_walk(1 << 30, 64);
	assert_int_equal(facts_of(1, STORE, (1 << 30) + 2000 * 64), ACCESS_L1);
}

static void a_core_that_comes_late_finds_earlier_lines_and_leaves_its_own(void **state)
{
	(void)state;
	power_on_default(1);
	facts_of(0, STORE, 0x5000);
	processors[1] = processor_new((*(struct hierarchy **)processors[0])->system, NULL);
	assert_int_equal(facts_of(1, LOAD, 0x5000), ACCESS_L3 | ACCESS_SNOOP_HITM);
	facts_of(1, STORE, 0x9000);
	processor_free(processors[1]);
	assert_int_equal(facts_of(0, LOAD, 0x9000), ACCESS_L3);
}

static bool contends(unsigned core, unsigned tag)
{
	return run(core, &(uint64_t){ make_memref(tag, 0x5000, 8) }, 1).simulated->contended;
}

static void readers_alone_do_not_contend(void **state)
{
	(void)state;
	power_on_default(2);
	assert_false(contends(0, LOAD) || contends(1, LOAD));
	assert_true(contends(0, STORE) && contends(1, LOAD));
	assert_false(contends(1, LOAD));
}

static void every_cpu_can_be_modelled_and_nonsense_cannot(void **state)
{
	static const struct part_geometry bad_l2[] = {
		{ 0, 16, 0 },	 { 4096, 0, 0 }, { 4096, 512, 0 },
		{ 4096, 12, 0 }, { 64, 8, 0 },	 { 1 << 17, 1, 0 },
	};

	(void)state;
	for (const struct cpu *cpu = cpus; cpu->name; cpu++)
		assert_null(memory_geometry_fault(cpu->memory));
	for (size_t i = 0; i < ARRAY_SIZE(bad_l2); i++) {
		geometry = *cpus->memory;
		geometry.parts[PART_L2] = bad_l2[i];
		assert_non_null(memory_geometry_fault(&geometry));
	}
}

static int power_off(void **state)
{
	(void)state;
	while (nr_cores)
		processor_free(processors[--nr_cores]);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_traces_fare_as_in_the_reference),
		cmocka_unit_test(the_prefetcher_follows_strides_across_pages),
		cmocka_unit_test(the_prefetcher_leaves_the_lines_of_other_cores),
		cmocka_unit_test(a_core_that_comes_late_finds_earlier_lines_and_leaves_its_own),
		cmocka_unit_test(readers_alone_do_not_contend),
		cmocka_unit_test(every_cpu_can_be_modelled_and_nonsense_cannot),
	};

	return cmocka_run_group_tests(tests, NULL, power_off);
}
