/* Event lists and branch filters, as people type and mistype them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "events/events.h"

static struct catalogue *catalogue;
static struct event_list list;
static struct error error;

static int parse_on(const char *model, const char *text)
{
	if (!catalogue || catalogue_cpu(catalogue) != cpu_find(model)) {
		catalogue_close(catalogue);
		catalogue = catalogue_open(cpu_find(model), true, NULL, &error);
	}
	events_free(&list);
	return events_parse(&list, catalogue, text, &error);
}

static int parse(const char *text)
{
	return parse_on("spr", text);
}

static void assert_says(int result, const char *text, const char *part)
{
	if (result != -1 || !strstr(error.message, part))
		fail_msg("'%s' gave %d and \"%s\", without \"%s\"", text, result, error.message,
			 part);
}

static void every_spelling_gives_its_encoding(void **state)
{
	static const struct {
		const char *text;
		unsigned config, precise;
	} cases[] = {
		{ "instructions", 0xc0, 0 },
		{ " Instructions : UPP ", 0xc0, 2 },
		{ "INST_RETIRED.PREC_DIST:ppp", 0x100, 3 },
		{ "inst_retired.any:uk", 0xc0, 0 },
		{ "br_inst_retired.near_taken:u:p", 0x20c4, 1 },
		{ "branch_misses:P", 0xc5, 3 },
		{ "l1-dcache-stores", 0x82d0, 0 },
		{ "returns", 0x8c4, 0 },
		{ "r20C4:pp", 0x20c4, 2 },
		{ "r0x81d0", 0x81d0, 0 },
		{ "cpu/event=0xc4,umask=0x20/upp", 0x20c4, 2 },
		{ "CPU/ umask = 032 , Event=196, cmask=0 /", 0x20c4, 0 },
		{ "cpu/config=0x11c5/:u", 0x11c5, 0 },
		{ "cpu/branches,umask=2/", 0x2c4, 0 },
		{ "cpu/r83d0/", 0x83d0, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i].text), 0);
		assert_int_equal(list.count, 1);
		assert_int_equal(list.items[0].spec.config, cases[i].config);
		assert_int_equal(list.items[0].spec.precise, cases[i].precise);
	}
}

static void groups_have_leaders_and_share_modifiers(void **state)
{
	(void)state;
	assert_int_equal(parse("loads, { calls:p , cpu/event=0xc4,umask=8/ }:upp,stores"), 0);
	assert_int_equal(list.count, 4);
	assert_string_equal(list.items[1].name, "calls:p");
	assert_string_equal(list.items[2].name, "cpu/event=0xc4,umask=8/");
	for (unsigned i = 0; i < 4; i++) {
		assert_int_equal(list.items[i].leader, i == 2 ? 1 : i);
		assert_int_equal(list.items[i].spec.precise, i == 1 || i == 2 ? 2 : 0);
	}
}

static void a_refusal_names_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "Cycles:u", "cannot produce 'Cycles': it has no pipeline" },
		{ "LLC-load-misses", "no caches" },
		{ "task-clock", "software event" },
		{ "br_inst_retired.far_branch", "system call" },
		{ "r003c", "'r003c' (config 0x3c)" },
		{ "cpu/event=0xc0,inv,cmask=16/", "0x108000c0" },
		{ "instrucions", "did you mean 'instructions'?" },
		{ "near_taken", "'br_inst_retired.near_taken' or 'br_misp_retired.near_taken'" },
		{ "zzzzzzzz", "lists the events" },
		{ "instructions:k", "user mode only" },
		{ "instructions:S", "modifier 'S'" },
		{ "cpu/event=0x100/", "from 0 to 0xff" },
		{ "cpu/event=0xc0,perido=9/", "term 'perido'" },
		{ "uncore_imc/event=1/", "out of scope" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i][0]), 0);
		assert_says(events_check_modelled(&list, cpu_find("spr"), &error), cases[i][0],
			    cases[i][1]);
	}
}

static void a_syntax_error_points_at_its_column(void **state)
{
	static const char *const cases[][2] = {
		{ "", "expected an event at column 1" },
		{ "loads,,stores", "column 7" },
		{ "cpu/event=0xc0", "expected '/'" },
		{ "{loads,{stores}}", "column 8" },
		{ "{loads", "'}'" },
		{ "loads}", "column 6" },
		{ "loads\033[2J", "byte 0x1b at column 6" },
		{ "instructions:pppp", "three p's at column 17" },
		{ "instructions:uz", "or ',' at column 15" },
		{ "cpu/event=-1/", "0xc4 at column 11" },
		{ "cpu/config=1<<64/", "64 unsigned bits at column 13" },
		{ "cpu/config=3<<63/", "64 unsigned bits at column 13" },
		{ "cpu/config=1-2/", "64 unsigned bits at column 13" },
		{ "cpu/config=0x10000000000000000/", "column 12" },
		{ "cpu/config=(1|2/", "')' at column 16" },
		{ "cpu/config=((((((((((((((((((1/", "16 levels" },
		{ "cpu/loads,name='a/", "a quote" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_says(parse(cases[i][0]), cases[i][0], cases[i][1]);
		assert_int_equal(list.count, 0);
	}
}

static void limits_are_refused_and_leave_the_list_alone(void **state)
{
	char text[300];

	(void)state;
	snprintf(text, sizeof(text), "r%0280x", 0xc0);
	assert_says(parse(text), text, "longer than 255");
	for (int i = 0; i < EVENTS_MAX - 1; i++)
		assert_int_equal(events_parse(&list, catalogue, "loads", &error), 0);
	assert_says(events_parse(&list, catalogue, "loads,stores", &error), "", "more than 4096");
	assert_int_equal(list.count, EVENTS_MAX - 1);
}

static void the_names_in_any_accepted_list_parse_to_the_same_events(void **state)
{
	static const char *const pieces[] = { "loads", "calls", "rc0", "cpu/", "event=0xc4", "/",
					      ",",     ",",	"{",   "}",    ":",	     "u",
					      "p",     " ",	"=",   "r" };
	unsigned short seed[3] = { 1, 2, 3 };
	unsigned accepted = 0;

	(void)state;
	for (unsigned round = 0; round < 20000; round++) {
		char text[100] = "", *end = text;
		struct event last;

		for (unsigned i = 0; i <= round % 7; i++)
			end = stpcpy(end, pieces[nrand48(seed) % ARRAY_SIZE(pieces)]);
		if (parse(text))
			continue;
		last = list.items[list.count - 1];
		snprintf(text, sizeof(text), "%s", last.name);
		assert_int_equal(parse(text), 0);
		assert_int_equal(list.items[0].spec.config, last.spec.config);
		accepted++;
	}
	assert_true(accepted > 500);
}

static void filter_words_give_perfs_bits(void **state)
{
	static const struct {
		const char *text;
		uint64_t bits;
	} cases[] = {
		{ "any", PERF_SAMPLE_BRANCH_ANY },
		{ " Any_Call , U ", PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER },
		{ "any_ret,k,u", PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_USER },
		{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
		{ "ind-jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
		{ "call", PERF_SAMPLE_BRANCH_CALL },
		{ "cond", PERF_SAMPLE_BRANCH_COND },
		{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
		{ "counter", 1 << 19 },
		{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
		{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
		{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t filter = 0;

		assert_int_equal(events_parse_filter(&filter, cases[i].text, &error), 0);
		assert_int_equal(filter, cases[i].bits);
	}
}

static void a_filter_that_cannot_be_had_is_refused_by_name(void **state)
{
	static const char *const cases[][2] = {
		{ "any,k", "'k' without 'u'" },
		{ "any,in_tx", "'in_tx': the model has no transactional" },
		{ "anny", "unknown branch filter 'anny'" },
		{ "any,", "unknown branch filter ''" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t filter = 0;

		assert_says(events_parse_filter(&filter, cases[i][0], &error), cases[i][0],
			    cases[i][1]);
		assert_int_equal(filter, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_gives_its_encoding),
		cmocka_unit_test(groups_have_leaders_and_share_modifiers),
		cmocka_unit_test(a_refusal_names_its_cause),
		cmocka_unit_test(a_syntax_error_points_at_its_column),
		cmocka_unit_test(limits_are_refused_and_leave_the_list_alone),
		cmocka_unit_test(the_names_in_any_accepted_list_parse_to_the_same_events),
		cmocka_unit_test(filter_words_give_perfs_bits),
		cmocka_unit_test(a_filter_that_cannot_be_had_is_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
