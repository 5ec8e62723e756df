/* Whether the model can produce an event, and why not. */
#include <inttypes.h>
#include <string.h>

#include "events/events.h"

/* These only word a refusal. The CPU's table of meanings decides. */
static const struct name_family gaps[] = {
	{ "cycles cpu-cycles ref-cycles bus-cycles stalled-cycles-* slots topdown* "
	  "cpu_clk_unhalted.* cycle_activity.* uops_*",
	  "it has no pipeline or cycles; 'instructions' is the nearest measure of work" },
	{ "cache-references cache-misses L1-* L2_* LLC-* dTLB-* iTLB-* mem-loads* mem-stores "
	  "mem_load_* mem_trans_retired.* mem_inst_retired.stlb_* longest_lat_cache.*",
	  "it has no caches or TLBs; 'loads' and 'stores' count accesses" },
	{ "br_inst_retired.far_branch",
	  "it sees user mode only, where a system call is an instruction and not a branch" },
	{ "inst_retired.nop inst_retired.rep_iteration inst_retired.macro_fused "
	  "mem_inst_retired.lock_loads mem_inst_retired.split_*",
	  "it does not tell such instructions from others" },
	{ 0 },
};

static int refuse_unmodelled(const struct event *event, struct error *error)
{
	struct word name = word_between(event->name, event->name + strcspn(event->name, ":/"));
	const char *gap = word_family_remark(name, gaps);

	if (gap)
		return error_set(error, "the model cannot produce '%.*s': %s", WORD_ARGS(name),
				 gap);
	return error_set(error,
			 "the model cannot produce '%s' (config %#" PRIx64 "): "
			 "'skidless list' marks the events that it can",
			 event->name, event->spec.config);
}

static int check(const struct event *event, const struct cpu *cpu, struct error *error)
{
	if (event->refusal)
		return error_set(error, "%s", event->refusal);
	if (event->spec.config & ~cpu->config_bits)
		return events_explain(event, cpu, DRIVER_BAD_CONFIG, error);
	if (!event->meaning)
		return refuse_unmodelled(event, error);
	if (!event->user)
		return error_set(error,
				 "'%s' leaves nothing to count: the model sees user mode only",
				 event->name);
	return 0;
}

int events_check_modelled(const struct event_list *list, const struct cpu *cpu, struct error *error)
{
	for (size_t i = 0; i < list->count; i++)
		if (check(&list->items[i], cpu, error))
			return -1;
	return 0;
}

const char *events_kind(const struct event_meaning *meaning)
{
	return meaning->source == EVENT_RETIRED ? "exact" : "modelled";
}
