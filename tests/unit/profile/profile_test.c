/* A profile that is filled by hand, as by a reader of any format. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/profile.h"

/* Each function has two instructions. */
enum {
	MAIN_1,
	MAIN_2,
	SORT_1,
	SORT_2,
	SWAP_1,
};

static struct code_function function_of(struct code_names *names, uint32_t code)
{
	static const char *const functions[] = { "main", "sort", "swap" };
	static const char library[] = "prog";

	(void)names;
	return (struct code_function){ functions[code / 2], library };
}

static struct code_names names = { .count = SWAP_1 + 1, .function = function_of };

#define ADD_STACK(profile, period, ...)                                               \
	profile_add_stack(profile, (profile)->events, 0, (uint32_t[]){ __VA_ARGS__ }, \
			  ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })),                  \
			  (struct profile_weight){ 1, period })

static void check_call(const struct profile *profile, uint32_t site, uint32_t callee, uint64_t edge,
		       uint64_t inclusive)
{
	const struct profile_call wanted = { .key = { site, function_of(&names, callee) } };
	const struct profile_call *call = table_find(&profile->events->calls, &wanted.key);

	assert_non_null(call);
	assert_int_equal(call->edge.period, edge);
	assert_int_equal(call->inclusive.period, inclusive);
}

static void two_calls_of_one_function_stay_apart(void **state)
{
	struct profile profile;

	(void)state;
	profile_init(&profile, &names, 1, PROFILE_CALLS);
	ADD_STACK(&profile, 1, MAIN_1, SORT_1);
	ADD_STACK(&profile, 10, MAIN_1, SORT_2, SWAP_1);
	ADD_STACK(&profile, 100, MAIN_2, SORT_2, SWAP_1);
	profile_finish(&profile);
	check_call(&profile, PROFILE_NONE, MAIN_1, 111, 111);
	check_call(&profile, MAIN_1, SORT_1, 11, 11);
	check_call(&profile, MAIN_2, SORT_1, 100, 100);
	check_call(&profile, SORT_2, SWAP_1, 110, 110);
	assert_int_equal(profile.events->calls.count, 4);
	profile_free(&profile);
}

static void recursion_counts_a_cost_once(void **state)
{
	struct profile profile;

	(void)state;
	profile_init(&profile, &names, 1, PROFILE_CALLS);
	ADD_STACK(&profile, 7, MAIN_1, SORT_1, SORT_2, SORT_1);
	profile_finish(&profile);
	check_call(&profile, MAIN_1, SORT_1, 7, 7);
	check_call(&profile, SORT_1, SORT_1, 7, 0);
	check_call(&profile, SORT_2, SORT_1, 0, 0);
	profile_free(&profile);
}

/* A flame graph has one box for a function, from whichever line its caller called it. */
static void paths_are_by_function_unless_calls_are_wanted(void **state)
{
	struct profile profile;

	(void)state;
	profile_init(&profile, &names, 1, PROFILE_STACKS);
	ADD_STACK(&profile, 1, MAIN_1, SORT_1);
	ADD_STACK(&profile, 10, MAIN_2, SORT_2);
	assert_int_equal(profile.events->nodes.count, 2);
	assert_int_equal(((struct profile_node *)profile.events->nodes.rows)[1].self.period, 11);
	profile_free(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_calls_of_one_function_stay_apart),
		cmocka_unit_test(recursion_counts_a_cost_once),
		cmocka_unit_test(paths_are_by_function_unless_calls_are_wanted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
