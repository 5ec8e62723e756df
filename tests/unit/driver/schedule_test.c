/* Shared registers, counters and turns. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "driver/rotation.h"

#define OUTSTANDING (1ULL << 38)

static struct demand on_knl(uint64_t config, uint64_t value)
{
	const struct cpu *cpu = cpu_find("knl");
	struct demand demand;

	assert_int_equal(demand_init(&demand, cpu, cpu_counters(cpu, true),
				     &(struct event_spec){ .config = config, .config1 = value }),
			 DRIVER_OK);
	return demand;
}

static void assert_users(const struct schedule *schedule, unsigned first, unsigned second)
{
	assert_int_equal(schedule->registers[SHARED_OFFCORE_0].users, first);
	assert_int_equal(schedule->registers[SHARED_OFFCORE_1].users, second);
}

static void assert_placed(const struct schedule *schedule, const struct demand *demand,
			  unsigned counter, uint64_t config)
{
	const struct placement *placement = schedule_find(schedule, demand);

	assert_non_null(placement);
	assert_int_equal(placement->counter, counter);
	assert_int_equal(placement->variant->config, config);
}

/* The two cannot run together, in either order, and a failure leaves no claim behind. */
static void assert_rivals(struct demand a, struct demand b, unsigned counter)
{
	for (int swapped = 0; swapped < 2; swapped++) {
		const struct demand pair[] = { swapped ? b : a, swapped ? a : b };
		struct schedule schedule = { .counters = 0x3 };

		assert_false(schedule_add(&schedule, pair, 2));
		assert_users(&schedule, 0, 0);
		assert_true(schedule_add(&schedule, &pair[0], 1));
		assert_false(schedule_add(&schedule, &pair[1], 1));
		assert_users(&schedule, counter == 0, counter == 1);
		assert_placed(&schedule, &pair[0], counter, pair[0].variants[0].config);
	}
}

static void streaming_stores_could_share_a_register_but_not_a_counter(void **state)
{
	(void)state;
	assert_rivals(on_knl(0x02b7, 0x100), on_knl(0x02b7, 0x100), 1);
}

static void two_outstanding_requests_never_run_together(void **state)
{
	(void)state;
	assert_rivals(on_knl(0x01b7, OUTSTANDING), on_knl(0x01b7, OUTSTANDING | 1), 0);
}

static void a_holder_moves_to_the_other_register(void **state)
{
	(void)state;
	for (int round = 0; round < 4; round++) {
		struct schedule schedule = { .counters = 0x3 };
		unsigned bound = round % 2, first_group = 1 + round / 2;
		struct demand pair[2];

		pair[bound] = on_knl(0x01b7, OUTSTANDING);
		pair[!bound] = on_knl(0x01b7, 0x1);
		assert_true(schedule_add(&schedule, pair, first_group));
		assert_true(schedule_add(&schedule, pair + first_group, 2 - first_group));
		assert_placed(&schedule, &pair[bound], 0, 0x01b7);
		assert_placed(&schedule, &pair[!bound], 1, 0x02b7);
		assert_users(&schedule, 1, 1);
	}
}

static void taken_alone_leaves_the_fixed_counters_and_its_companion(void **state)
{
	const struct demand demands[] = {
		{ { { .counters = 0xf } }, 1, .alone = true },
		{ { { .counters = 0xf } }, 1, .beside_alone = true },
		{ { { .counters = 0x10000000f } }, .nr_variants = 1 },
		{ { { .counters = 0xf } }, .nr_variants = 1 },
	};
	struct schedule schedule = { .counters = 0x10000000f };

	(void)state;
	assert_true(schedule_add(&schedule, demands, 3));
	assert_false(schedule_add(&schedule, &demands[3], 1));
}

/* ---- Against brute force ---- */

#define POOL	  8
#define SMALL_PMU 0x10000000fULL

static struct demand random_demand(unsigned short seed[3])
{
	static const enum shared_register registers[] = {
		SHARED_NONE, SHARED_OFFCORE_0, SHARED_OFFCORE_1, SHARED_OFFCORE_0, SHARED_FRONTEND,
	};
	enum shared_register shared = registers[nrand48(seed) % ARRAY_SIZE(registers)];
	bool offcore = shared == SHARED_OFFCORE_0 || shared == SHARED_OFFCORE_1;
	struct demand demand = { .nr_variants = offcore && nrand48(seed) % 3 ? 2 : 1 };

	demand.value = nrand48(seed) % 3;
	demand.lbr_filter = nrand48(seed) % 6 ? 0 : 1 + nrand48(seed) % 2;
	for (unsigned i = 0; i < demand.nr_variants; i++) {
		uint64_t bits = 1 + nrand48(seed) % 31;

		demand.variants[i].counters = (bits & 0xf) | bits >> 4 << FIRST_FIXED;
		demand.variants[i].shared =
			i ? SHARED_OFFCORE_0 + SHARED_OFFCORE_1 - shared : shared;
	}
	return demand;
}

static bool is_valid(const struct placement *placed, unsigned count)
{
	for (const struct placement *a = placed; a < placed + count; a++) {
		if (!(a->variant->counters & BIT(a->counter)))
			return false;
		for (const struct placement *b = placed; b < a; b++) {
			uint64_t filter = a->demand->lbr_filter, other = b->demand->lbr_filter;

			if (a->counter == b->counter || (filter && other && filter != other) ||
			    (a->variant->shared && a->variant->shared == b->variant->shared &&
			     a->demand->value != b->demand->value))
				return false;
		}
	}
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as there are events */
static bool can_place(struct placement *placed, unsigned done, unsigned count)
{
	for (unsigned choice = 0; done < count && choice < 5 * placed[done].demand->nr_variants;
	     choice++) {
		placed[done].variant = &placed[done].demand->variants[choice / 5];
		placed[done].counter = choice % 5 < 4 ? choice % 5 : FIRST_FIXED;
		if (is_valid(placed, done + 1) && can_place(placed, done + 1, count))
			return true;
	}
	return done == count;
}

static void assert_consistent(const struct schedule *schedule)
{
	unsigned users[NR_SHARED] = { 0 };

	assert_true(is_valid(schedule->placed, schedule->count));
	for (const struct placement *p = schedule->placed; p < schedule->placed + schedule->count;
	     p++) {
		users[p->variant->shared]++;
		users[SHARED_LBR_FILTER] += p->demand->lbr_filter != 0;
		if (p->variant->shared)
			assert_int_equal(schedule->registers[p->variant->shared].value,
					 p->demand->value);
	}
	for (int shared = SHARED_OFFCORE_0; shared < NR_SHARED; shared++)
		assert_int_equal(schedule->registers[shared].users, users[shared]);
}

static bool add_and_compare(struct schedule *schedule, const struct demand *group, unsigned count)
{
	struct placement all[2 * POOL];
	unsigned total = schedule->count;
	bool fits;

	for (unsigned i = 0; i < total; i++)
		all[i] = schedule->placed[i];
	for (unsigned i = 0; i < count; i++)
		all[total++].demand = &group[i];
	fits = schedule_add(schedule, group, count);
	assert_int_equal(fits, can_place(all, 0, total));
	assert_int_equal(schedule->count, fits ? total : total - count);
	return fits;
}

static void random_groups_fit_exactly_when_they_can_and_leak_nothing(void **state)
{
	unsigned short seed[3] = { 3, 1, 4 };
	struct schedule schedule = { .counters = SMALL_PMU };
	struct demand groups[POOL][3];
	unsigned sizes[POOL] = { 0 }, outcomes[2] = { 0 };

	(void)state;
	for (int round = 0; round < 50000; round++) {
		unsigned group = nrand48(seed) % POOL, size = 1 + nrand48(seed) % 3;

		if (sizes[group]) {
			schedule_remove(&schedule, groups[group], sizes[group]);
			sizes[group] = 0;
		} else {
			for (unsigned i = 0; i < size; i++)
				groups[group][i] = random_demand(seed);
			sizes[group] = add_and_compare(&schedule, groups[group], size) ? size : 0;
			outcomes[sizes[group] != 0]++;
		}
		assert_consistent(&schedule);
	}
	assert_true(outcomes[false] > 5000 && outcomes[true] > 5000);
}

/* ---- Turns ---- */

struct bench {
	struct rotation rotation;
	struct demand demands[8];
	struct group groups[8];
};

/* A lone event for each letter: 'f' flexible, 'p' pinned, 'e' exclusive; a capital needs counter 0.
 */
static void set_up(struct bench *bench, const char *letters)
{
	*bench = (struct bench){ .rotation.schedule.counters = 0xf };
	for (unsigned i = 0; letters[i]; i++) {
		bench->demands[i] =
			(struct demand){ { { .counters = letters[i] < 'a' ? 0x1 : 0xf } },
					 .nr_variants = 1 };
		bench->groups[i] =
			(struct group){ &bench->demands[i], 1, .pinned = (letters[i] | 0x20) == 'p',
					.exclusive = letters[i] == 'e' };
		rotation_add(&bench->rotation, &bench->groups[i]);
	}
	rotation_fill(&bench->rotation);
}

static unsigned running(const struct bench *bench)
{
	unsigned set = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(bench->groups); i++)
		set |= (bench->groups[i].state == GROUP_RUNNING) << i;
	return set;
}

static void five_events_take_turns_on_four_counters(void **state)
{
	static const unsigned turns[] = { 0x0f, 0x1e, 0x1d, 0x1b, 0x17, 0x0f };
	struct bench bench;

	(void)state;
	set_up(&bench, "fffff");
	for (size_t i = 0; i < ARRAY_SIZE(turns); i++) {
		assert_int_equal(running(&bench), turns[i]);
		assert_true(rotation_turn(&bench.rotation));
	}
	rotation_remove(&bench.rotation, &bench.groups[2]);
	rotation_fill(&bench.rotation);
	assert_false(rotation_turn(&bench.rotation));
}

static void a_group_that_does_not_fit_keeps_those_behind_it_off(void **state)
{
	struct bench bench;

	(void)state;
	set_up(&bench, "FFf");
	assert_int_equal(running(&bench), 0x1);
	set_up(&bench, "fef");
	assert_int_equal(running(&bench), 0x1);
	rotation_turn(&bench.rotation);
	assert_int_equal(running(&bench), 0x2);
}

static void pinned_groups_come_first_and_fail_for_good(void **state)
{
	struct bench bench;

	(void)state;
	set_up(&bench, "FPP");
	assert_int_equal(running(&bench), 0x2);
	rotation_remove(&bench.rotation, &bench.groups[1]);
	rotation_fill(&bench.rotation);
	assert_int_equal(running(&bench), 0x1);
	assert_int_equal(bench.groups[2].state, GROUP_FAILED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streaming_stores_could_share_a_register_but_not_a_counter),
		cmocka_unit_test(two_outstanding_requests_never_run_together),
		cmocka_unit_test(a_holder_moves_to_the_other_register),
		cmocka_unit_test(taken_alone_leaves_the_fixed_counters_and_its_companion),
		cmocka_unit_test(random_groups_fit_exactly_when_they_can_and_leak_nothing),
		cmocka_unit_test(five_events_take_turns_on_four_counters),
		cmocka_unit_test(a_group_that_does_not_fit_keeps_those_behind_it_off),
		cmocka_unit_test(pinned_groups_come_first_and_fail_for_good),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
