/* Packing, against brute force that knows nothing of the scheduler. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "plan/plan.h"

#define MOST_EVENTS  400
#define SHORT_LIST   9
#define OFFCORE_CODE 0x01b7
#define PLAIN_CODE   0x412e

struct sample {
	struct event events[MOST_EVENTS];
	struct event_list list;
	struct plan_options options;
};

static char name[] = "event";

/* On Skylake's four general counters, with the masks and registers that a list might give. */
static struct event random_event(unsigned *seed, unsigned nr_values)
{
	struct event event = { .name = name, .user = true, .kernel = true };

	event.spec.config = PLAIN_CODE;
	event.spec.listed_counters = rand_r(seed) % 2 ? 0xf : 1 + rand_r(seed) % 0xf;
	switch (rand_r(seed) % 10) {
	case 0:
		event.taken_alone = true;
		break;
	case 1:
		event.spec.listed_counters = BIT(FIXED(rand_r(seed) % 3));
		break;
	case 2 ... 5:
		event.spec.config = OFFCORE_CODE;
		event.spec.config1 = (uint64_t)(1 + rand_r(seed) % nr_values) << 16;
		event.spec.listed_registers = (1 + rand_r(seed) % 3) << SHARED_OFFCORE_0;
		break;
	default:
		break;
	}
	return event;
}

static void draw(struct sample *sample, unsigned *seed, size_t count, unsigned nr_values)
{
	sample->list = (struct event_list){ .items = sample->events, .count = count };
	sample->options = (struct plan_options){ cpu_find("skx"), .smt = true, .pack = true };
	for (unsigned i = 0; i < count; i++) {
		sample->events[i] = random_event(seed, nr_values);
		sample->events[i].leader = i;
	}
}

/* Hall's condition, for every part of @set. */
static bool has_counters(const struct event *events, unsigned set)
{
	for (unsigned part = set; part; part = (part - 1) & set) {
		uint64_t counters = 0;

		for (unsigned rest = part; rest; rest &= rest - 1)
			counters |= events[__builtin_ctz(rest)].spec.listed_counters;
		if (__builtin_popcountll(counters) < __builtin_popcount(part))
			return false;
	}
	return true;
}

static bool can_hold(const struct event *events, unsigned set, unsigned shared)
{
	for (unsigned rest = set; rest; rest &= rest - 1) {
		const struct event_spec *spec = &events[__builtin_ctz(rest)].spec;

		if (!(spec->listed_registers & BIT(shared)) ||
		    spec->config1 != events[__builtin_ctz(set)].spec.config1)
			return false;
	}
	return true;
}

static bool fits(const struct event *events, unsigned set)
{
	unsigned offcore = 0;
	unsigned general = 0;
	bool alone = false;

	for (unsigned rest = set; rest; rest &= rest - 1) {
		const struct event *event = &events[__builtin_ctz(rest)];

		offcore |= event->spec.config1 ? rest & -rest : 0;
		general += !!(event->spec.listed_counters & 0xf);
		alone |= event->taken_alone;
	}
	if ((alone && general > 1) || !has_counters(events, set))
		return false;
	for (unsigned first = offcore;; first = (first - 1) & offcore) {
		if (can_hold(events, first, SHARED_OFFCORE_0) &&
		    can_hold(events, offcore & ~first, SHARED_OFFCORE_1))
			return true;
		if (!first)
			return false;
	}
}

static bool splits_a_group(const struct event_list *list, unsigned set)
{
	for (unsigned i = 0; i < list->count; i++)
		if ((set >> i & 1) != (set >> list->items[i].leader & 1))
			return true;
	return false;
}

static unsigned fewest_groups(const struct event_list *list)
{
	unsigned fewest[1 << SHORT_LIST] = { 0 };
	bool valid[1 << SHORT_LIST];
	unsigned all = LOW_BITS(list->count);

	for (unsigned set = 1; set <= all; set++) {
		valid[set] = !splits_a_group(list, set) && fits(list->items, set);
		fewest[set] = MOST_EVENTS;
		for (unsigned part = set; part; part = (part - 1) & set)
			if (valid[part] && fewest[set & ~part] + 1 < fewest[set])
				fewest[set] = fewest[set & ~part] + 1;
	}
	return fewest[all];
}

static void assert_valid(const struct plan *plan, const struct sample *sample)
{
	size_t home[MOST_EVENTS] = { 0 };

	for (size_t g = 0; g < plan->groups.count; g++) {
		const struct plan_group *group = &plan->groups.items[g];
		struct event members[MAX_COUNTERS];

		for (unsigned i = 0; i < group->count; i++) {
			size_t index = group->places[i].event - sample->events;

			assert_int_equal(home[index], 0);
			home[index] = g + 1;
			members[i] = sample->events[index];
		}
		assert_true(fits(members, LOW_BITS(group->count)));
	}
	for (size_t i = 0; i < sample->list.count; i++) {
		assert_int_not_equal(home[i], 0);
		assert_int_equal(home[i], home[sample->events[i].leader]);
	}
}

/* Returns the number of groups, after checking that they are valid and proven the fewest. */
static size_t pack(const struct sample *sample)
{
	struct plan plan;
	size_t count;

	plan_make(&plan, &sample->list, &sample->options);
	assert_valid(&plan, sample);
	count = plan.groups.count;
	assert_int_equal(count, plan.lower_bound);
	plan_free(&plan);
	return count;
}

static void group_some(struct sample *sample, unsigned *seed)
{
	for (unsigned i = 1; i < sample->list.count; i++) {
		unsigned leader = sample->events[i - 1].leader;

		if (rand_r(seed) % 2 && fits(sample->events, LOW_BITS(i + 1) & ~LOW_BITS(leader)))
			sample->events[i].leader = leader;
	}
}

static void short_lists_pack_as_well_as_by_brute_force(void **state)
{
	static struct sample sample;
	unsigned seed = 1;

	(void)state;
	for (unsigned round = 0; round < 400; round++) {
		draw(&sample, &seed, 1 + round % SHORT_LIST, 4);
		if (round % 2)
			group_some(&sample, &seed);
		assert_int_equal(pack(&sample), fewest_groups(&sample.list));
	}
}

/* With different values the bound is always within reach, so a miss is the search's fault. */
static void long_lists_reach_the_lower_bound(void **state)
{
	static struct sample sample;
	unsigned seed = 2;

	(void)state;
	for (size_t count = 10; count <= MOST_EVENTS; count += 10) {
		draw(&sample, &seed, count, 1);
		for (size_t i = 0; i < count; i++)
			sample.events[i].spec.config1 *= i + 1;
		pack(&sample);
	}
}

/* Two groups of three fit on eight counters, but counting promises room for more. */
static void a_gap_to_the_bound_is_admitted(void **state)
{
	static struct sample sample;
	struct plan plan;

	(void)state;
	sample.list = (struct event_list){ .items = sample.events, .count = 90 };
	sample.options = (struct plan_options){ cpu_find("skx"), .smt = false, .pack = true };
	for (unsigned i = 0; i < sample.list.count; i++)
		sample.events[i] = (struct event){ .name = name,
						   .spec.config = PLAIN_CODE,
						   .leader = i - i % 3 };
	plan_make(&plan, &sample.list, &sample.options);
	assert_int_equal(plan.groups.count, 15);
	assert_int_equal(plan.lower_bound, 12);
	plan_free(&plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_lists_pack_as_well_as_by_brute_force),
		cmocka_unit_test(long_lists_reach_the_lower_bound),
		cmocka_unit_test(a_gap_to_the_bound_is_admitted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
