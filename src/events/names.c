/* The names of the events that the model produces, and of well-known ones that it does not. */
#include "events/names.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"
#include "events/events.h"

#define MAX_SUGGESTIONS 3

const struct event_name event_names[] = {
	{ "instructions", "inst_retired.any_p", 0x00c0, "instructions" },
	{ "branches", "br_inst_retired.all_branches", 0x00c4, "branches, taken or not" },
	{ "taken-branches", "br_inst_retired.near_taken", 0x20c4, "taken branches" },
	{ "conditional-branches", "br_inst_retired.cond", 0x11c4, "conditional branches" },
	{ "br_inst_retired.cond_taken", NULL, 0x01c4, "taken conditional branches" },
	{ "br_inst_retired.cond_ntaken", NULL, 0x10c4, "untaken conditional branches" },
	{ "indirect-branches", "br_inst_retired.indirect", 0x80c4, "indirect jumps and calls" },
	{ "calls", "br_inst_retired.near_call", 0x02c4, "calls, direct and indirect" },
	{ "returns", "br_inst_retired.near_return", 0x08c4, "returns" },
	{ "loads", "mem_inst_retired.all_loads", 0x81d0, "instructions that read memory" },
	{ "stores", "mem_inst_retired.all_stores", 0x82d0, "instructions that write memory" },
	{ "mem_inst_retired.any", NULL, 0x83d0, "instructions that read or write memory" },
	{ "branch-misses", "br_misp_retired.all_branches", 0x00c5, "mispredicts (modelled)" },
	{ "br_misp_retired.near_taken", NULL, 0x20c5, "of taken branches (modelled)" },
	{ "br_misp_retired.cond", NULL, 0x11c5, "of conditional branches (modelled)" },
	{ "br_misp_retired.cond_taken", NULL, 0x01c5, "of taken conditional ones (modelled)" },
	{ "br_misp_retired.cond_ntaken", NULL, 0x10c5, "of untaken ones (modelled)" },
	{ "br_misp_retired.indirect", NULL, 0x80c5, "of indirect jumps and calls (modelled)" },
	{ "br_misp_retired.indirect_call", NULL, 0x02c5, "of indirect calls (modelled)" },
	{ "br_misp_retired.ret", NULL, 0x08c5, "of returns (modelled)" },
	{ 0 },
};

/* Further names, which help text can do without. */
static const struct event_name other_names[] = {
	{ .name = "inst_retired.any", .config = 0x00c0 },
	{ .name = "inst_retired.prec_dist", .config = 0x0100 },
	{ .name = "branch-instructions", .alias = "branch-loads", .config = 0x00c4 },
	{ .name = "branch-load-misses", .config = 0x00c5 },
	{ .name = "L1-dcache-loads", .config = 0x81d0 },
	{ .name = "L1-dcache-stores", .config = 0x82d0 },
	{ 0 },
};

static const struct event_name *const name_tables[] = { event_names, other_names };

/* A name that ends in '*' stands for all that begin so. */
static const struct refusal {
	const char *names;
	const char *reason;
} refusals[] = {
	{ "cycles cpu-cycles ref-cycles bus-cycles stalled-cycles-* idle-cycles-* slots topdown* "
	  "cpu_clk_unhalted.* cycle_activity.* uops_*",
	  "it has no pipeline or cycles; 'instructions' is the nearest measure of work" },
	{ "cache-references cache-misses L1-* L2_* LLC-* dTLB-* iTLB-* node-* mem-loads* mem-stores "
	  "mem_load_* mem_trans_retired.* mem_inst_retired.stlb_* longest_lat_cache.*",
	  "it has no caches or TLBs; 'loads' and 'stores' count accesses" },
	{ "task-clock cpu-clock page-faults faults minor-faults major-faults context-switches cs "
	  "cpu-migrations migrations alignment-faults emulation-faults cgroup-switches dummy "
	  "bpf-output duration_time user_time system_time",
	  "it is a software event, not a PMU's; 'perf stat' can count it without a PMU" },
	{ "br_inst_retired.far_branch",
	  "it sees user mode only, where a system call is an instruction and not a branch" },
	{ "inst_retired.nop inst_retired.rep_iteration inst_retired.macro_fused "
	  "mem_inst_retired.lock_loads mem_inst_retired.split_*",
	  "it does not tell such instructions from others" },
};

static bool matches(struct word name, struct word pattern)
{
	if (pattern.text[pattern.length - 1] == '*') {
		pattern.length--;
		name.length = MIN(name.length, pattern.length);
	}
	return words_equal(name, pattern);
}

static const char *reason_to_refuse(struct word name)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct word rest = word_of(refusals[i].names);

		while (rest.text)
			if (matches(name, word_split(&rest, ' ')))
				return refusals[i].reason;
	}
	return NULL;
}

struct suggestions {
	unsigned distance; /* that they all have; at first, the most that is still a likeness */
	unsigned count;
	const char *names[MAX_SUGGESTIONS];
};

static void consider(struct suggestions *best, struct word typed, const char *name)
{
	unsigned distance = name ? word_distance(typed, name) : UINT_MAX;

	if (distance < best->distance)
		*best = (struct suggestions){ .distance = distance };
	if (distance == best->distance && best->count < MAX_SUGGESTIONS)
		best->names[best->count++] = name;
}

static int refuse_unknown(struct word name, struct error *error)
{
	struct suggestions best = { .distance = 1 + name.length / 3 };
	char list[MAX_SUGGESTIONS * EVENT_NAME_SIZE];
	int length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(name_tables); i++) {
		for (const struct event_name *row = name_tables[i]; row->name; row++) {
			consider(&best, name, row->name);
			consider(&best, name, row->alias);
		}
	}
	if (!best.count)
		return error_set(error,
				 "unknown event '%.*s'; 'skidless stat --help' lists the events",
				 WORD_ARGS(name));

	for (unsigned i = 0; i < best.count; i++)
		length += sprintf(list + length, "%s'%s'", i ? " or " : "", best.names[i]);
	return error_set(error, "unknown event '%.*s'; did you mean %s?", WORD_ARGS(name), list);
}

int names_find(struct word name, uint64_t *config, struct error *error)
{
	const char *reason;

	for (size_t i = 0; i < ARRAY_SIZE(name_tables); i++) {
		for (const struct event_name *row = name_tables[i]; row->name; row++) {
			if (word_is(name, row->name) || (row->alias && word_is(name, row->alias))) {
				*config = row->config;
				return 0;
			}
		}
	}
	reason = reason_to_refuse(name);
	if (reason)
		return error_set(error, "the model cannot produce '%.*s': %s", WORD_ARGS(name),
				 reason);
	return refuse_unknown(name, error);
}
