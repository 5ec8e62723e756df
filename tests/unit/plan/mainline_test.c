/* What the planner expects of Linux, in cases worked out from Linux's rules. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "plan/mainline.h"

static struct event_group group_with(struct member *members, const uint64_t *masks, unsigned count)
{
	struct event_group group = { 0 };

	for (unsigned i = 0; i < count; i++) {
		members[i] = (struct member){ .demand = { .variants[0].counters = masks[i],
							  .nr_variants = 1 } };
		members[i].mainline = members[i].demand;
		event_group_add(&group, &members[i]);
	}
	return group;
}

static void the_narrowest_event_chooses_first(void **state)
{
	struct member members[4];
	struct event_group group = group_with(members, (uint64_t[]){ 0xf, 0xf, 0x2, 0xf }, 4);
	struct mainline_event events[4];
	struct mainline_pmu pmu = { 0 };
	const unsigned expected[] = { 0, 2, 1, 3 };

	(void)state;
	assert_int_equal(mainline_add(&pmu, events, mainline_events(&group, events)),
			 MAINLINE_FITS);
	for (unsigned i = 0; i < 4; i++)
		assert_int_equal(events[i].counter, expected[i]);
}

static void a_greedy_choice_strands_a_group_that_fits(void **state)
{
	struct member members[4];
	struct event_group group = group_with(members, (uint64_t[]){ 0x9, 0x7, 0x7, 0x7 }, 4);
	struct plan plan = { 0 };
	const struct planner planner = { &(struct plan_options){ .cpu = cpu_find("skx") }, 0xf,
					 .plan = &plan };
	struct event_group opened = { 0 };

	(void)state;
	for (unsigned i = 0; i < group.count; i++)
		mainline_note_open(&planner, &opened, &members[i], true);
	assert_int_equal(opened.count, 3);
	assert_int_equal(plan.mainline.count, 1);
	for (size_t i = 0; i < plan.mainline.count; i++)
		assert_non_null(strstr(plan.mainline.items[i].text, "greedily"));
	assert_false(mainline_order(&planner, &group));
	plan_free(&plan);
}

static void another_order_can_rescue_it(void **state)
{
	struct member members[3];
	struct event_group group = group_with(members, (uint64_t[]){ 0x5, 0x3, 0x3 }, 3);
	const struct planner planner = { .counters = 0xf };

	(void)state;
	assert_int_equal(mainline_validate(&group), MAINLINE_NO_COUNTER);
	assert_true(mainline_order(&planner, &group));
	assert_int_equal(mainline_validate(&group), MAINLINE_FITS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_narrowest_event_chooses_first),
		cmocka_unit_test(a_greedy_choice_strands_a_group_that_fits),
		cmocka_unit_test(another_order_can_rescue_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
