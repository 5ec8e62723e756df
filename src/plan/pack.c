/*
 * Packs the user's groups into the fewest bins, each of which becomes one group. It starts with
 * first fit, hardest first. Until the lower bound is reached, it then empties a bin and moves its
 * groups into the others, evicting what is in their way. If that fails on a short list, it tries
 * every split.
 */
#include <stdlib.h>

#include "base/order.h"
#include "plan/mainline.h"
#include "plan/planner.h"

/* Effort is counted in trials of a group in a bin, not in time, so that plans repeat. */
#define TRIALS		  100000
#define TRIALS_PER_GROUP  1000
#define TRIALS_PER_ORDER  20 /* what a search for an order that suits Linux counts as */
#define BINS_TO_PUSH_INTO 12
#define MOST_TO_EXHAUST	  24
#define NO_BIN		  SIZE_MAX

struct bin {
	struct schedule schedule;
	size_t groups[MAX_COUNTERS];
	unsigned count;
};

struct bins {
	struct bin *items;
	size_t count, capacity;
};

struct packer {
	const struct planner *planner;
	struct bin empty;	    /* holds the watchdog and the pinned groups */
	struct event_groups groups; /* hardest first */
	bool for_mainline;	    /* a bin must also have an order that Linux accepts */
	long trials_left;
	unsigned *failures; /* for each group, how often it has found no room */
	unsigned seed;
};

static struct event_group bin_members(const struct packer *packer, const struct bin *bin)
{
	struct event_group all = { 0 };

	for (unsigned i = packer->empty.schedule.count; i < bin->schedule.count; i++)
		event_group_add(&all, member_of(bin->schedule.placed[i].demand));
	return all;
}

static bool suits_mainline(struct packer *packer, const struct bin *bin)
{
	struct event_group all = bin_members(packer, bin);

	packer->trials_left -= TRIALS_PER_ORDER;
	return mainline_order(packer->planner, &all);
}

static void take_out(struct bin *bin, const struct event_group *group)
{
	for (unsigned i = 0; i < group->count; i++)
		schedule_remove(&bin->schedule, &group->members[i]->demand, 1);
}

static bool put(struct packer *packer, struct bin *bin, size_t index)
{
	const struct event_group *group = &packer->groups.items[index];

	packer->trials_left--;
	if (!event_group_schedule(group, &bin->schedule) ||
	    (packer->for_mainline && bin->count && !suits_mainline(packer, bin))) {
		take_out(bin, group);
		return false;
	}
	bin->groups[bin->count++] = index;
	return true;
}

static bool put_anywhere(struct packer *packer, struct bins *bins, size_t index)
{
	for (size_t i = 0; i < bins->count; i++)
		if (put(packer, &bins->items[i], index))
			return true;
	return false;
}

static struct bins first_fit(struct packer *packer)
{
	struct bins bins = { 0 };

	for (size_t i = 0; i < packer->groups.count; i++) {
		if (put_anywhere(packer, &bins, i))
			continue;
		VECTOR_PUSH(&bins, packer->empty);
		put(packer, &bins.items[bins.count - 1], i);
	}
	return bins;
}

/* A bin after a group has been forced into it, and the groups that this evicted. */
struct push {
	struct bin bin;
	size_t evicted[MAX_COUNTERS];
	unsigned nr_evicted;
	unsigned long cost;
};

/* Puts group @index in first, then the old ones, starting with those that have failed most. */
static void try_push(struct packer *packer, struct bin old, size_t index, struct push *push)
{
	*push = (struct push){ .bin = packer->empty };
	put(packer, &push->bin, index);
	while (old.count) {
		unsigned next = rand_r(&packer->seed) % old.count;

		for (unsigned i = 0; i < old.count; i++)
			if (packer->failures[old.groups[i]] > packer->failures[old.groups[next]])
				next = i;
		if (!put(packer, &push->bin, old.groups[next])) {
			push->evicted[push->nr_evicted++] = old.groups[next];
			push->cost += 1 + packer->failures[old.groups[next]];
		}
		old.groups[next] = old.groups[--old.count];
	}
}

/* Makes the cheapest of some pushes. */
static struct push push_in(struct packer *packer, struct bins *bins, size_t index)
{
	struct push best = { 0 };
	size_t target = NO_BIN;

	packer->failures[index]++;
	for (unsigned i = 0; i < BINS_TO_PUSH_INTO && i < bins->count; i++) {
		size_t candidate = rand_r(&packer->seed) % bins->count;
		struct push push;

		try_push(packer, bins->items[candidate], index, &push);
		if (target == NO_BIN || push.cost < best.cost) {
			best = push;
			target = candidate;
		}
	}
	bins->items[target] = best.bin;
	return best;
}

/* Spreads the last of at least two bins over the others, or leaves @bins as they were. */
static bool drop_a_bin(struct packer *packer, struct bins *bins)
{
	const struct bin *last = &bins->items[bins->count - 1];
	struct bins fewer = { 0 };
	VECTOR(size_t) unplaced = { 0 };

	for (size_t i = 0; i + 1 < bins->count; i++)
		VECTOR_PUSH(&fewer, bins->items[i]);
	for (unsigned i = 0; i < last->count; i++)
		VECTOR_PUSH(&unplaced, last->groups[i]);
	while (unplaced.count && packer->trials_left > 0) {
		size_t index = unplaced.items[--unplaced.count];
		struct push push;

		if (put_anywhere(packer, &fewer, index))
			continue;
		push = push_in(packer, &fewer, index);
		for (unsigned i = 0; i < push.nr_evicted; i++)
			VECTOR_PUSH(&unplaced, push.evicted[i]);
	}
	free(unplaced.items);
	free(unplaced.count ? fewer.items : bins->items);
	if (!unplaced.count)
		*bins = fewer;
	return !unplaced.count;
}

static struct bins search(struct packer *packer, size_t goal)
{
	struct bins bins = first_fit(packer);

	packer->trials_left = TRIALS + TRIALS_PER_GROUP * (long)packer->groups.count;
	while (bins.count > goal && bins.count > 1 && drop_a_bin(packer, &bins))
		;
	return bins;
}

/* Tries every split into @count empty @bins. If it fails with trials left, there is none. */
static bool exhaust(struct packer *packer, struct bin *bins, size_t count)
{
	size_t home[MOST_TO_EXHAUST];
	size_t index = 0;
	size_t next = 0;

	while (index < packer->groups.count && packer->trials_left > 0) {
		/* Empty bins are alike, so only the first is tried. */
		if (next < count && (!next || bins[next - 1].count)) {
			home[index] = next++;
			if (put(packer, &bins[home[index]], index)) {
				index++;
				next = 0;
			}
			continue;
		}
		if (!index--)
			return false;
		take_out(&bins[home[index]], &packer->groups.items[index]);
		bins[home[index]].count--;
		next = home[index] + 1;
	}
	return index == packer->groups.count;
}

/* If the list is short enough, finds fewer @bins or else proves a higher @bound. */
static void search_exhaustively(struct packer *packer, struct bins *bins, struct bound *bound)
{
	struct bin fewer[MOST_TO_EXHAUST];

	packer->trials_left = packer->groups.count <= MOST_TO_EXHAUST ? TRIALS : 0;
	while (bins->count > bound->groups && packer->trials_left > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(fewer); i++)
			fewer[i] = packer->empty;
		if (exhaust(packer, fewer, bins->count - 1)) {
			for (bins->count = 0; fewer[bins->count].count; bins->count++)
				bins->items[bins->count] = fewer[bins->count];
		} else if (packer->trials_left > 0) {
			free(bound->reason);
			bound->groups = bins->count;
			bound->reason = memory_copy_string("every split into fewer was tried");
		}
	}
}

/* Linux's constraints differ from Intel's, so this looks for as few bins that Linux opens too. */
static void repack_for_mainline(struct packer *packer, struct bins *bins)
{
	struct bins other;

	for (size_t i = 0; i < bins->count; i++)
		packer->for_mainline |= !suits_mainline(packer, &bins->items[i]);
	if (!packer->for_mainline)
		return;
	other = search(packer, bins->count);
	if (other.count > bins->count) {
		free(other.items);
		return;
	}
	free(bins->items);
	*bins = other;
}

/* Higher for what is harder to place. */
static long hardness(const struct event_group *group)
{
	const struct demand *demand = &group->members[0]->demand;
	long choices = bits_set(demand_counters(demand));

	if (demand->alone)
		return 2L * MAX_COUNTERS;
	if (demand_registers(demand))
		return 2L * MAX_COUNTERS - demand->nr_variants;
	return MAX_COUNTERS - choices;
}

static int hardest_first(const void *left, const void *right)
{
	const struct event_group *a = left;
	const struct event_group *b = right;

	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	if (hardness(a) != hardness(b))
		return COMPARE(hardness(b), hardness(a));
	return COMPARE(a->members[0]->event, b->members[0]->event); /* as typed */
}

/* A mem-loads that follows mem-loads-aux in the list must stay in one group with it. */
static bool needs_the_one_before(const struct packer *packer, const struct event_group *group)
{
	const struct cpu *cpu = packer->planner->options->cpu;
	struct schedule schedule = packer->empty.schedule;
	const struct event_group *before;

	if (!cpu->loads_need_aux || !packer->groups.count || group->count > 1)
		return false;
	before = &packer->groups.items[packer->groups.count - 1];
	return before->count == 1 && before->members[0]->demand.beside_alone &&
	       member_has_code(group->members[0], cpu->aliases.memory_loads) &&
	       event_group_schedule(before, &schedule) && event_group_schedule(group, &schedule);
}

static void hold_pinned(struct packer *packer, const struct event_groups *groups)
{
	struct schedule *base = &packer->empty.schedule;

	base->counters = packer->planner->counters;
	if (packer->planner->watchdog)
		schedule_add(base, &packer->planner->watchdog->demand, 1);
	for (size_t i = 0; i < groups->count; i++) {
		struct schedule with = *base;

		if (!groups->items[i].pinned)
			continue;
		if (!event_group_schedule(&groups->items[i], &with))
			return;
		*base = with;
	}
}

/* Leaves in @groups those that join no other: pinned, exclusive, or never able to run. */
static void take_groups(struct packer *packer, struct event_groups *groups)
{
	size_t kept = 0;

	for (size_t i = 0; i < groups->count; i++) {
		const struct event_group *group = &groups->items[i];
		struct schedule schedule = packer->empty.schedule;

		if (group->pinned || group->exclusive || !event_group_schedule(group, &schedule))
			groups->items[kept++] = *group;
		else if (needs_the_one_before(packer, group))
			event_group_add(&packer->groups.items[packer->groups.count - 1],
					group->members[0]);
		else
			VECTOR_PUSH(&packer->groups, *group);
	}
	groups->count = kept;
	VECTOR_SORT(&packer->groups, hardest_first);
}

static void record_bound(struct plan *plan, struct bound bound, size_t nr_apart)
{
	plan->lower_bound = bound.groups + nr_apart;
	plan->bound_reason = bound.reason;
	if (nr_apart)
		phrase_add(&plan->bound_reason, "%s%zu pinned, exclusive or blocked, kept apart",
			   bound.reason ? "; " : "", nr_apart);
}

void pack_groups(const struct planner *planner, struct event_groups *groups)
{
	struct packer packer = { .planner = planner };
	struct bound bound;
	struct bins bins;

	hold_pinned(&packer, groups);
	take_groups(&packer, groups);
	packer.failures = memory_new(packer.groups.count + 1, sizeof(*packer.failures));
	bound = bound_find(&packer.empty.schedule, &packer.groups);
	bins = search(&packer, bound.groups);
	search_exhaustively(&packer, &bins, &bound);
	repack_for_mainline(&packer, &bins);

	record_bound(planner->plan, bound, groups->count);
	for (size_t i = 0; i < bins.count; i++)
		VECTOR_PUSH(groups, bin_members(&packer, &bins.items[i]));
	for (size_t i = 0; i < groups->count; i++)
		mainline_order(planner, &groups->items[i]);
	free(bins.items);
	free(packer.failures);
	free(packer.groups.items);
}
