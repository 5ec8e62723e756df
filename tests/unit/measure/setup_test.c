/* The attrs that each CPU would be given. Numbers are written out, from Intel's codes and Linux's
 * ABI. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "measure/backends/perf_event/setup.h"
#include "trees.h"

#define COUNTING	 NULL
#define SAMPLING(...)	 (&(struct measure_request){ __VA_ARGS__ })
#define MEMORY		 SAMPLING(.addresses = true, .weights = true)
#define LOADS_AND_STORES "cpu/mem-loads,ldlat=30/upp,cpu/mem-stores/upp"

/* What none of these may have, if Linux is to use large PEBS. */
static void check_large_pebs(const struct perf_event_attr *attr)
{
	assert_false(attr->use_clockid || attr->wakeup_events);
	assert_int_equal(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW), 0);
}

/* A line each: "+" for a member, type:config[,config1], rings, precision, period, fields, branches.
 */
static void print_attr(FILE *to, const struct host_setup *setup, size_t index)
{
	const struct perf_event_attr *attr = &setup->events.items[index].attr;
	bool leads = setup->events.items[index].leader == index;

	assert_int_equal(attr->size, 128);
	assert_true(attr->inherit && attr->disabled == leads && attr->enable_on_exec == leads);
	check_large_pebs(attr);
	fprintf(to, "%s%u:%llx", leads ? "" : "+", attr->type, attr->config);
	if (attr->config1)
		fprintf(to, ",%llx", attr->config1);
	if (attr->type == PERF_TYPE_BREAKPOINT)
		fprintf(to, "/%llu:%u", attr->bp_len, attr->bp_type);
	fprintf(to, " %s%s%.*s%s", attr->exclude_user ? "" : "u", attr->exclude_kernel ? "" : "k",
		attr->precise_ip, "ppp", attr->pinned ? "D" : "");
	if (attr->sample_period)
		fprintf(to, " %c%llu", attr->freq ? 'F' : 'c', attr->sample_period);
	if (attr->sample_type)
		fprintf(to, " %llx", attr->sample_type);
	if (attr->branch_sample_type)
		fprintf(to, " j%llx", attr->branch_sample_type);
	fprintf(to, "%s\n", attr->mmap_data ? " maps+data" : attr->mmap2 ? " maps" : "");
}

/* Those lines, or the error. */
static const char *attrs(const char *machine, const char *events,
			 const struct measure_request *sampling)
{
	static char text[2048];
	struct event_list lists[HOST_MAX_PMUS] = { 0 };
	FILE *to = fmemopen(text, sizeof(text), "w");
	struct host_setup setup;
	struct error error;
	struct host host;

	tree_read(&host, machine);
	for (size_t i = 0; i < MAX(host.nr_pmus, 1); i++) {
		struct catalogue *catalogue =
			catalogue_open_real(&host.pmus[i].names, host.smt, NULL, &error);

		assert_int_equal(events_parse(&lists[i], catalogue, events, &error), 0);
		catalogue_close(catalogue);
	}
	if (host_setup_make(&setup,
			    &(struct host_request){ &host, lists, sampling, .inherits = true },
			    &error))
		fputs(error.message, to);
	else
		for (size_t i = 0; i < setup.events.count; i++)
			print_attr(to, &setup, i);
	fclose(to);
	host_setup_free(&setup);
	for (size_t i = 0; i < HOST_MAX_PMUS; i++)
		events_free(&lists[i]);
	host_free(&host);
	return text;
}

#define assert_says(text, part) assert_non_null(strstr(text, part))

static void branches_ask_for_nothing_against_large_pebs(void **state)
{
	const char *const taken = "br_inst_retired.near_taken:upp";

	(void)state;
	assert_string_equal(attrs("skx", taken, SAMPLING(.branch_filter = BRANCH_ANY)),
			    "4:20c4 upp F4000 10907 j9 maps\n");
	assert_string_equal(
		attrs("spr", taken, SAMPLING(.branch_filter = BRANCH_ANY, .period = 200003)),
		"4:20c4 upp c200003 10807 j9 maps\n");
	assert_string_equal(
		attrs("spr", "instructions:upp", SAMPLING(.branch_filter = BRANCH_CALL_STACK)),
		"0:1 upp F4000 10907 jc801 maps\n");
	assert_string_equal(
		attrs("knl", "branches:upp", SAMPLING(.branch_filter = BRANCH_ANY, .period = 5003)),
		"0:4 upp c5003 10807 j9 maps\n");
}

static void the_default_is_a_frequency_which_suits_a_short_run_too(void **state)
{
	(void)state;
	assert_string_equal(attrs("spr", "instructions:upp", SAMPLING(0)),
			    "0:1 upp F4000 10107 maps\n");
	assert_string_equal(attrs("spr", "branch-misses:pp", SAMPLING(0)),
			    "0:5 ukpp F4000 10107 maps\n");
	assert_string_equal(attrs("spr", "cycles", SAMPLING(.frequency = 99)),
			    "0:0 uk F99 10107 maps\n");
	assert_says(attrs("spr", "cycles", SAMPLING(.frequency = 100001)), "at most 100000");
}

static void only_golden_cove_gets_the_auxiliary_event(void **state)
{
	(void)state;
	assert_string_equal(attrs("skx", LOADS_AND_STORES, MEMORY),
			    "4:1cd,1e upp F4000 101818f maps+data\n"
			    "4:82d0 upp F4000 101818f\n");
	assert_string_equal(attrs("spr", LOADS_AND_STORES, MEMORY), "4:8203 u 101808f maps+data\n"
								    "+4:1cd,1e upp F4000 101818f\n"
								    "4:2cd upp F4000 101818f\n");
	assert_string_equal(attrs("spr", "{mem-loads-aux,mem-loads}:u", MEMORY),
			    "4:8203 u 101808f maps+data\n"
			    "+4:1cd,3 upp F4000 101818f\n");
	assert_string_equal(attrs("spr", "mem-loads:upp", SAMPLING(0)),
			    "4:1cd,3 upp F4000 10107 maps\n");
	assert_says(attrs("knl", LOADS_AND_STORES, MEMORY),
		    "cannot use 'mem-loads' on Knights Landing");
}

static void each_type_of_core_gets_its_own_code(void **state)
{
	(void)state;
	assert_string_equal(attrs("lnl", LOADS_AND_STORES, MEMORY), "4:1cd,1e upp F4000 101818f\n"
								    "4:2cd upp F4000 101818f\n"
								    "10:5d0,1e upp F4000 101818f\n"
								    "10:6d0 upp F4000 101818f\n"
								    "1:9 u 101808f maps+data\n");
	assert_string_equal(attrs("lnl", "cycles:u,task-clock", COUNTING), "0:400000000 u\n"
									   "1:1 uk\n"
									   "0:a00000000 u\n");
	assert_string_equal(attrs("lnl", "cpu_atom/event=0xc4,umask=0x17e/", COUNTING),
			    "10:10000007ec4 uk\n"
			    "1:9 u\n");
	assert_says(attrs("lnl", "{cpu_core/cycles/,cpu_atom/cycles/}", COUNTING), "one PMU");
	assert_says(attrs("spr", "cpu_atom/cycles/", COUNTING), "no PMU called 'cpu_atom'");
}

static void members_log_into_the_leaders_branches(void **state)
{
	const char *const group =
		"{cpu_core/branches/upp,cpu_core/branch-misses,branch_type=counter/u}";

	(void)state;
	assert_string_equal(attrs("lnl", group, SAMPLING(.branch_filter = BRANCH_ANY)),
			    "0:400000004 upp F4000 10907 j9\n"
			    "+0:400000005 u 10807 j80001\n"
			    "1:9 u 10007 maps\n");
	assert_says(attrs("spr", "branches:upp",
			  SAMPLING(.branch_filter = BRANCH_ANY | BRANCH_COUNTERS)),
		    "no branch counters");
}

static unsigned count_groups(const char *text)
{
	unsigned groups = 0;

	for (; *text; text = strchr(text, '\n') + 1)
		groups += *text != '+';
	return groups;
}

static void counts_are_packed_for_the_counters_that_there_are(void **state)
{
	const char *const events = "instructions,r00c4,r00c5,r4f2e,r412e,r01c2";

	(void)state;
	assert_int_equal(count_groups(attrs("spr", events, COUNTING)), 1);
	assert_int_equal(count_groups(attrs("skx", events, COUNTING)), 2);
	assert_int_equal(count_groups(attrs("knl", events, COUNTING)), 3);
	/* Linux refuses precision on an event that is only counted. */
	assert_string_equal(attrs("skx", "LLC-load-misses:kppD", COUNTING), "3:10002 kD\n");
}

/* In the other order Linux gives the first the one register that the second can use, and fails. */
static void members_come_in_an_order_that_linux_accepts(void **state)
{
	(void)state;
	assert_string_equal(
		attrs("knl",
		      "{cpu/event=0xb7,umask=1,offcore_rsp=0x10001/,cpu/event=0xb7,umask=1,offcore_rsp=1ull<<38|1/}",
		      COUNTING),
		"4:1b7,4000000001 uk\n"
		"+4:1b7,10001 uk\n");
}

static void what_a_pmu_lacks_is_refused_and_never_dropped(void **state)
{
	(void)state;
	assert_says(attrs("vm", "instructions:upp", SAMPLING(0)), "has no PEBS");
	assert_says(attrs("vm", LOADS_AND_STORES, MEMORY), "has no PEBS");
	assert_says(attrs("vm", "cycles", SAMPLING(.branch_filter = BRANCH_ANY)),
		    "no branch records");
	assert_string_equal(attrs("vm", "instructions:uP", SAMPLING(0)),
			    "0:1 u F4000 10107 maps\n");
	assert_says(attrs("knl", "instructions:ppp", SAMPLING(0)), "precision 3");
	assert_says(attrs("skx", "cpu/event=0xc4,eq=1/", COUNTING), "bit 36 of config");
	assert_says(attrs("bare", "cycles", COUNTING), "needs a PMU");
}

static void a_cpu_without_a_row_gets_none_of_intels_codes(void **state)
{
	(void)state;
	assert_string_equal(attrs("zen", "branches,cpu/event=0x1c2,umask=3/u", COUNTING),
			    "0:4 uk\n"
			    "4:1000003c2 u\n");
	assert_says(attrs("zen", "taken-branches", COUNTING), "no event 'taken-branches'");
	assert_says(attrs("zen", "br_inst_retired.near_taken", COUNTING), "no names for its CPU");
	assert_says(attrs("zen", "cpu/event=1,ldlat=3/", COUNTING), "no term 'ldlat'");
	assert_says(attrs("zen", "cpu/cycles,umask=1/", COUNTING), "only the terms");
}

static void software_events_and_breakpoints_need_no_pmu(void **state)
{
	(void)state;
	assert_string_equal(attrs("bare", " Page-Faults:u , CPU-CLOCK/period=50000/", SAMPLING(0)),
			    "1:2 u F4000 10107 maps\n"
			    "1:0 uk c50000 10007\n");
	assert_string_equal(attrs("bare", "mem:0x1000,mem:0x2000/8:w:u,{mem:4096:x,cs}", COUNTING),
			    "5:0,1000/4:3 uk\n"
			    "5:0,2000/8:2 u\n"
			    "5:0,1000/8:4 uk\n"
			    "+1:3 uk\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_ask_for_nothing_against_large_pebs),
		cmocka_unit_test(the_default_is_a_frequency_which_suits_a_short_run_too),
		cmocka_unit_test(only_golden_cove_gets_the_auxiliary_event),
		cmocka_unit_test(each_type_of_core_gets_its_own_code),
		cmocka_unit_test(members_log_into_the_leaders_branches),
		cmocka_unit_test(counts_are_packed_for_the_counters_that_there_are),
		cmocka_unit_test(members_come_in_an_order_that_linux_accepts),
		cmocka_unit_test(what_a_pmu_lacks_is_refused_and_never_dropped),
		cmocka_unit_test(a_cpu_without_a_row_gets_none_of_intels_codes),
		cmocka_unit_test(software_events_and_breakpoints_need_no_pmu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
