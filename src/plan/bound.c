/*
 * Lower bounds on the number of groups, by counting.
 *
 * For lone events with different register values the bound can be reached. By Hall's theorem each
 * event then gets a counter and a register, none of which is given out more than k times; and by
 * Konig's, a bipartite graph of degree k, here with an edge for each event, splits into k
 * matchings.
 */
#include <stdlib.h>

#include "plan/planner.h"

struct census {
	const struct schedule *base;
	VECTOR(const struct demand *) demands;
	size_t nr_alone; /* groups whose general counters @demands cannot use */
};

static size_t size_of(uint64_t set)
{
	return __builtin_popcountll(set);
}

static size_t divide_up(size_t count, size_t each)
{
	return (count + each - 1) / each;
}

static size_t less(size_t count, size_t taken)
{
	return count > taken ? count - taken : 0;
}

/* If @groups is a better bound, takes it and starts its reason for the caller to finish. */
static bool raise_to(struct bound *bound, size_t groups, size_t nr_alone)
{
	if (groups <= bound->groups)
		return false;
	free(bound->reason);
	*bound = (struct bound){ .groups = groups };
	if (nr_alone)
		phrase_add(&bound->reason, "%zu for TakenAlone events, and ", nr_alone);
	return true;
}

static void count_on_counters(const struct census *census, uint64_t set, struct bound *bound)
{
	size_t resident = 0;
	size_t events = 0;
	size_t room;
	size_t beside_alone;

	for (unsigned i = 0; i < census->base->count; i++) {
		const struct demand *demand = census->base->placed[i].demand;

		resident += !(demand_counters(demand) & ~set) && !demand->beside_alone;
	}
	for (size_t i = 0; i < census->demands.count; i++)
		events += !(demand_counters(census->demands.items[i]) & ~set);
	room = size_of(set) - resident;
	beside_alone = census->nr_alone * less(size_of(set & ~GENERAL_COUNTERS), resident);
	if (!raise_to(bound, census->nr_alone + divide_up(less(events, beside_alone), room),
		      census->nr_alone))
		return;
	phrase_add(&bound->reason, "%zu event%s can use only ", events, events == 1 ? "" : "s");
	phrase_add_counters(&bound->reason, set);
	if (resident)
		phrase_add(&bound->reason, ", of which pinned events hold %zu", resident);
}

/* Each value takes a register in as many groups as its events need for their counters. */
static size_t claims_of_value(const struct census *census, size_t first, uint64_t set)
{
	uint64_t counters = 0;
	size_t events = 0;

	for (size_t i = 0; i < census->demands.count; i++) {
		const struct demand *demand = census->demands.items[i];

		if (demand->value != census->demands.items[first]->value ||
		    !demand_registers(demand) || demand_registers(demand) & ~set)
			continue;
		if (i < first)
			return 0;
		counters |= demand_counters(demand);
		events++;
	}
	if (census->nr_alone && counters & ~GENERAL_COUNTERS)
		return 0;
	return events ? divide_up(events, size_of(counters)) : 0;
}

static void count_on_registers(const struct census *census, uint64_t set, struct bound *bound)
{
	size_t claims = 0;

	for (size_t i = 0; i < census->demands.count; i++) {
		uint64_t registers = demand_registers(census->demands.items[i]);

		if (registers && !(registers & ~set))
			claims += claims_of_value(census, i, set);
	}
	if (!raise_to(bound, census->nr_alone + divide_up(claims, size_of(set)), census->nr_alone))
		return;
	phrase_add(&bound->reason, "%zu values must take turns in ", claims);
	phrase_add_registers(&bound->reason, set);
}

struct sets {
	uint64_t *items;
	size_t count, capacity;
};

static void add_set(struct sets *sets, uint64_t set)
{
	for (size_t i = 0; i < sets->count; i++)
		if (sets->items[i] == set)
			return;
	if (set)
		VECTOR_PUSH(sets, set);
}

/* Tries every union of sets that overlap. Sets that do not overlap prove no more together. */
static void count_on_unions(const struct census *census, uint64_t (*set_of)(const struct demand *),
			    void (*count)(const struct census *, uint64_t, struct bound *),
			    struct bound *bound)
{
	struct sets sets = { 0 };

	for (size_t i = 0; i < census->demands.count; i++)
		add_set(&sets, set_of(census->demands.items[i]));
	for (size_t i = 0; i < sets.count; i++) {
		for (size_t j = 0; j < i; j++)
			if (sets.items[i] & sets.items[j])
				add_set(&sets, sets.items[i] | sets.items[j]);
		for (unsigned j = 0; j < census->base->count; j++) {
			uint64_t resident = set_of(census->base->placed[j].demand);

			if (sets.items[i] & resident)
				add_set(&sets, sets.items[i] | resident);
		}
		count(census, sets.items[i], bound);
	}
	free(sets.items);
}

/* With @apart, TakenAlone events count as a group each, and what may join them is left out. */
static void count_events(const struct schedule *base, const struct teams *teams, bool apart,
			 struct bound *bound)
{
	struct census census = { .base = base };

	for (size_t t = 0; t < teams->count; t++) {
		for (unsigned i = 0; i < teams->items[t].count; i++) {
			const struct demand *demand = &teams->items[t].members[i]->demand;

			if (apart && demand->beside_alone)
				continue;
			if (apart && demand->alone &&
			    !(demand_counters(demand) & ~GENERAL_COUNTERS))
				census.nr_alone++;
			else
				VECTOR_PUSH(&census.demands, demand);
		}
	}
	if (raise_to(bound, census.nr_alone, 0))
		phrase_add(&bound->reason, "each TakenAlone event needs a group");
	count_on_unions(&census, demand_counters, count_on_counters, bound);
	count_on_unions(&census, demand_registers, count_on_registers, bound);
	free(census.demands.items);
}

static bool can_join_any(const struct schedule *base, const struct team *team,
			 const struct teams *others)
{
	for (size_t i = 0; i < others->count; i++) {
		struct schedule schedule = *base;

		if (team_schedule(&others->items[i], &schedule) && team_schedule(team, &schedule))
			return true;
	}
	return false;
}

/* This sees what counting cannot: large groups of the user's, and branch filters. */
static void count_rivals(const struct schedule *base, const struct teams *teams,
			 struct bound *bound)
{
	struct teams rivals = { 0 };

	for (size_t i = 0; i < teams->count; i++)
		if (!can_join_any(base, &teams->items[i], &rivals))
			VECTOR_PUSH(&rivals, teams->items[i]);
	if (raise_to(bound, rivals.count, 0))
		phrase_add(&bound->reason, "no two of %zu events or groups can run together",
			   rivals.count);
	free(rivals.items);
}

struct bound bound_find(const struct schedule *base, const struct teams *teams)
{
	struct bound bound = { 0 };

	count_events(base, teams, false, &bound);
	count_events(base, teams, true, &bound);
	count_rivals(base, teams, &bound);
	return bound;
}
