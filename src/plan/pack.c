/*
 * Packs teams into the fewest groups, here called bins. First fit, hardest first, gives a start.
 * Until the lower bound is reached, a bin is emptied and its teams push their way into the others.
 * If that fails on a short list, every split is tried.
 */
#include <stdlib.h>

#include "plan/mainline.h"
#include "plan/planner.h"

/* Effort is counted in trials of a team in a bin, not in time, so that plans repeat. */
#define TRIALS		  100000
#define TRIALS_PER_TEAM	  1000
#define TRIALS_PER_ORDER  20 /* what a search for an order that suits Linux counts as */
#define BINS_TO_PUSH_INTO 12
#define MOST_TO_EXHAUST	  24
#define NO_BIN		  SIZE_MAX

struct bin {
	struct schedule schedule;
	size_t teams[MAX_COUNTERS];
	unsigned count;
};

struct bins {
	struct bin *items;
	size_t count, capacity;
};

struct packer {
	const struct planner *planner;
	struct bin empty;   /* holds the watchdog and the pinned groups */
	struct teams teams; /* hardest first */
	bool for_mainline;  /* a bin must also have an order that Linux accepts */
	long trials_left;
	unsigned *setbacks; /* for each team, how often it has found no room */
	unsigned seed;
};

static struct team bin_members(const struct packer *packer, const struct bin *bin)
{
	struct team all = { 0 };

	for (unsigned i = packer->empty.schedule.count; i < bin->schedule.count; i++)
		team_add(&all, member_of(bin->schedule.placed[i].demand));
	return all;
}

static bool suits_mainline(struct packer *packer, const struct bin *bin)
{
	struct team all = bin_members(packer, bin);

	packer->trials_left -= TRIALS_PER_ORDER;
	return mainline_order(packer->planner, &all);
}

static void take_out(struct bin *bin, const struct team *team)
{
	for (unsigned i = 0; i < team->count; i++)
		schedule_remove(&bin->schedule, &team->members[i]->demand, 1);
}

static bool put(struct packer *packer, struct bin *bin, size_t index)
{
	const struct team *team = &packer->teams.items[index];

	packer->trials_left--;
	if (!team_schedule(team, &bin->schedule) ||
	    (packer->for_mainline && bin->count && !suits_mainline(packer, bin))) {
		take_out(bin, team);
		return false;
	}
	bin->teams[bin->count++] = index;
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

	for (size_t i = 0; i < packer->teams.count; i++) {
		if (put_anywhere(packer, &bins, i))
			continue;
		VECTOR_PUSH(&bins, packer->empty);
		put(packer, &bins.items[bins.count - 1], i);
	}
	return bins;
}

/* A bin as it would be after a team has pushed in. */
struct push {
	struct bin bin;
	size_t evicted[MAX_COUNTERS];
	unsigned nr_evicted;
	unsigned long cost;
};

/* Refills the bin around @index. Teams that have had the most setbacks go back in first. */
static void try_push(struct packer *packer, struct bin old, size_t index, struct push *push)
{
	*push = (struct push){ .bin = packer->empty };
	put(packer, &push->bin, index);
	while (old.count) {
		unsigned next = rand_r(&packer->seed) % old.count;

		for (unsigned i = 0; i < old.count; i++)
			if (packer->setbacks[old.teams[i]] > packer->setbacks[old.teams[next]])
				next = i;
		if (!put(packer, &push->bin, old.teams[next])) {
			push->evicted[push->nr_evicted++] = old.teams[next];
			push->cost += 1 + packer->setbacks[old.teams[next]];
		}
		old.teams[next] = old.teams[--old.count];
	}
}

/* Makes the cheapest of some pushes. */
static struct push push_in(struct packer *packer, struct bins *bins, size_t index)
{
	struct push best = { 0 };
	size_t target = NO_BIN;

	packer->setbacks[index]++;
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

/* Does without the last of at least two bins, or leaves @bins as they were. */
static bool drop_a_bin(struct packer *packer, struct bins *bins)
{
	const struct bin *last = &bins->items[bins->count - 1];
	struct bins fewer = { 0 };
	VECTOR(size_t) homeless = { 0 };

	for (size_t i = 0; i + 1 < bins->count; i++)
		VECTOR_PUSH(&fewer, bins->items[i]);
	for (unsigned i = 0; i < last->count; i++)
		VECTOR_PUSH(&homeless, last->teams[i]);
	while (homeless.count && packer->trials_left > 0) {
		size_t index = homeless.items[--homeless.count];
		struct push push;

		if (put_anywhere(packer, &fewer, index))
			continue;
		push = push_in(packer, &fewer, index);
		for (unsigned i = 0; i < push.nr_evicted; i++)
			VECTOR_PUSH(&homeless, push.evicted[i]);
	}
	free(homeless.items);
	free(homeless.count ? fewer.items : bins->items);
	if (!homeless.count)
		*bins = fewer;
	return !homeless.count;
}

static struct bins search(struct packer *packer, size_t goal)
{
	struct bins bins = first_fit(packer);

	packer->trials_left = TRIALS + TRIALS_PER_TEAM * (long)packer->teams.count;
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

	while (index < packer->teams.count && packer->trials_left > 0) {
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
		take_out(&bins[home[index]], &packer->teams.items[index]);
		bins[home[index]].count--;
		next = home[index] + 1;
	}
	return index == packer->teams.count;
}

/* Closes the gap between @bins and @bound from either side, if the list is short enough. */
static void settle(struct packer *packer, struct bins *bins, struct bound *bound)
{
	struct bin fewer[MOST_TO_EXHAUST];

	packer->trials_left = packer->teams.count <= MOST_TO_EXHAUST ? TRIALS : 0;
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

/* Linux's tables are not Intel's. Looks for as few bins, all of which Linux opens. */
static void please_mainline(struct packer *packer, struct bins *bins)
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

static int compare(long a, long b)
{
	return (a > b) - (a < b);
}

/* Higher for what is harder to place. */
static long hardness(const struct team *team)
{
	const struct demand *demand = &team->members[0]->demand;
	long choices = __builtin_popcountll(demand_counters(demand));

	if (demand->alone)
		return 2L * MAX_COUNTERS;
	if (demand_registers(demand))
		return 2L * MAX_COUNTERS - demand->nr_ways;
	return MAX_COUNTERS - choices;
}

static int as_typed(const struct member *a, const struct member *b)
{
	return (a->event > b->event) - (a->event < b->event);
}

static int hardest_first(const void *left, const void *right)
{
	const struct team *a = left;
	const struct team *b = right;

	if (a->count != b->count)
		return compare(b->count, a->count);
	if (hardness(a) != hardness(b))
		return compare(hardness(b), hardness(a));
	return as_typed(a->members[0], b->members[0]);
}

/* Where a load needs mem-loads-aux, one that follows it in the list stays with it. */
static bool needs_the_one_before(const struct packer *packer, const struct team *team)
{
	const struct cpu *cpu = packer->planner->options->cpu;
	struct schedule schedule = packer->empty.schedule;
	const struct team *before;

	if (!cpu->loads_need_aux || !packer->teams.count || team->count > 1)
		return false;
	before = &packer->teams.items[packer->teams.count - 1];
	return before->count == 1 && before->members[0]->demand.beside_alone &&
	       member_has_code(team->members[0], cpu->aliases.memory_loads) &&
	       team_schedule(before, &schedule) && team_schedule(team, &schedule);
}

static void hold_pinned(struct packer *packer, const struct teams *teams)
{
	struct schedule *base = &packer->empty.schedule;

	base->counters = packer->planner->counters;
	if (packer->planner->watchdog)
		schedule_add(base, &packer->planner->watchdog->demand, 1);
	for (size_t i = 0; i < teams->count; i++) {
		struct schedule with = *base;

		if (!teams->items[i].pinned)
			continue;
		if (!team_schedule(&teams->items[i], &with))
			return;
		*base = with;
	}
}

/* Leaves in @teams those that join no other: pinned, exclusive, or never able to run. */
static void take_teams(struct packer *packer, struct teams *teams)
{
	size_t kept = 0;

	for (size_t i = 0; i < teams->count; i++) {
		const struct team *team = &teams->items[i];
		struct schedule schedule = packer->empty.schedule;

		if (team->pinned || team->exclusive || !team_schedule(team, &schedule))
			teams->items[kept++] = *team;
		else if (needs_the_one_before(packer, team))
			team_add(&packer->teams.items[packer->teams.count - 1], team->members[0]);
		else
			VECTOR_PUSH(&packer->teams, *team);
	}
	teams->count = kept;
	if (packer->teams.count)
		qsort(packer->teams.items, packer->teams.count, sizeof(struct team), hardest_first);
}

static void record_bound(struct plan *plan, struct bound bound, size_t nr_apart)
{
	plan->lower_bound = bound.groups + nr_apart;
	plan->bound_reason = bound.reason;
	if (nr_apart)
		phrase_add(&plan->bound_reason, "%s%zu pinned, exclusive or blocked, kept apart",
			   bound.reason ? "; " : "", nr_apart);
}

void pack_teams(const struct planner *planner, struct teams *teams)
{
	struct packer packer = { .planner = planner };
	struct bound bound;
	struct bins bins;

	hold_pinned(&packer, teams);
	take_teams(&packer, teams);
	packer.setbacks = memory_new(packer.teams.count + 1, sizeof(*packer.setbacks));
	bound = bound_find(&packer.empty.schedule, &packer.teams);
	bins = search(&packer, bound.groups);
	settle(&packer, &bins, &bound);
	please_mainline(&packer, &bins);

	record_bound(planner->plan, bound, teams->count);
	for (size_t i = 0; i < bins.count; i++)
		VECTOR_PUSH(teams, bin_members(&packer, &bins.items[i]));
	for (size_t i = 0; i < teams->count; i++)
		mainline_order(planner, &teams->items[i]);
	free(bins.items);
	free(packer.setbacks);
	free(packer.teams.items);
}
