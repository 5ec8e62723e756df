/*
 * Lower bounds on the number of groups, by counting.
 *
 * For lone events with different register values the bound can be reached. By Hall's theorem each
 * event then gets a counter and a register, none of which is given out more than k times; and by
 * Konig's, a bipartite graph of degree k, here with an edge for each event, splits into k
 * matchings.
 */
#include <assert.h>
#include <stdlib.h>

#include "plan/planner.h"

struct bound_input {
	const struct schedule *base;
	VECTOR(const struct demand *) demands;
	size_t nr_alone; /* groups whose general counters @demands cannot use */
};

static size_t divide_up(size_t count, size_t each)
{
	assert(each);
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

static void count_on_counters(const struct bound_input *input, uint64_t set, struct bound *bound)
{
	size_t resident = 0;
	size_t events = 0;
	size_t room;
	size_t beside_alone;

	for (unsigned i = 0; i < input->base->count; i++) {
		const struct demand *demand = input->base->placed[i].demand;

		resident += !(demand_counters(demand) & ~set) && !demand->beside_alone;
	}
	for (size_t i = 0; i < input->demands.count; i++)
		events += !(demand_counters(input->demands.items[i]) & ~set);
	room = bits_set(set) - resident;
	beside_alone = input->nr_alone * less(bits_set(set & ~GENERAL_COUNTERS), resident);
	if (!raise_to(bound, input->nr_alone + divide_up(less(events, beside_alone), room),
		      input->nr_alone))
		return;
	phrase_add(&bound->reason, "%zu event%s can use only ", events, events == 1 ? "" : "s");
	phrase_add_counters(&bound->reason, set);
	if (resident)
		phrase_add(&bound->reason, ", of which pinned events hold %zu", resident);
}

/* The fewest groups that hold the value of event @first; 0 if an earlier event has that value. */
static size_t claims_of_value(const struct bound_input *input, size_t first, uint64_t set)
{
	uint64_t counters = 0;
	size_t events = 0;

	for (size_t i = 0; i < input->demands.count; i++) {
		const struct demand *demand = input->demands.items[i];

		if (demand->value != input->demands.items[first]->value ||
		    !demand_registers(demand) || demand_registers(demand) & ~set)
			continue;
		if (i < first)
			return 0;
		counters |= demand_counters(demand);
		events++;
	}
	if (input->nr_alone && counters & ~GENERAL_COUNTERS)
		return 0;
	return events ? divide_up(events, bits_set(counters)) : 0;
}

static void count_on_registers(const struct bound_input *input, uint64_t set, struct bound *bound)
{
	size_t claims = 0;

	for (size_t i = 0; i < input->demands.count; i++) {
		uint64_t registers = demand_registers(input->demands.items[i]);

		if (registers && !(registers & ~set))
			claims += claims_of_value(input, i, set);
	}
	if (!raise_to(bound, input->nr_alone + divide_up(claims, bits_set(set)), input->nr_alone))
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
static void count_on_unions(const struct bound_input *input,
			    uint64_t (*set_of)(const struct demand *),
			    void (*count)(const struct bound_input *, uint64_t, struct bound *),
			    struct bound *bound)
{
	struct sets sets = { 0 };

	for (size_t i = 0; i < input->demands.count; i++)
		add_set(&sets, set_of(input->demands.items[i]));
	for (size_t i = 0; i < sets.count; i++) {
		for (size_t j = 0; j < i; j++)
			if (sets.items[i] & sets.items[j])
				add_set(&sets, sets.items[i] | sets.items[j]);
		for (unsigned j = 0; j < input->base->count; j++) {
			uint64_t resident = set_of(input->base->placed[j].demand);

			if (sets.items[i] & resident)
				add_set(&sets, sets.items[i] | resident);
		}
		count(input, sets.items[i], bound);
	}
	free(sets.items);
}

/* With @apart, TakenAlone events count as a group each, and what may join them is left out. */
static void count_events(const struct schedule *base, const struct event_groups *groups, bool apart,
			 struct bound *bound)
{
	struct bound_input input = { .base = base };

	for (size_t t = 0; t < groups->count; t++) {
		for (unsigned i = 0; i < groups->items[t].count; i++) {
			const struct demand *demand = &groups->items[t].members[i]->demand;

			if (apart && demand->beside_alone)
				continue;
			if (apart && demand->alone &&
			    !(demand_counters(demand) & ~GENERAL_COUNTERS))
				input.nr_alone++;
			else
				VECTOR_PUSH(&input.demands, demand);
		}
	}
	if (raise_to(bound, input.nr_alone, 0))
		phrase_add(&bound->reason, "each TakenAlone event needs a group");
	count_on_unions(&input, demand_counters, count_on_counters, bound);
	count_on_unions(&input, demand_registers, count_on_registers, bound);
	free(input.demands.items);
}

static bool can_join_any(const struct schedule *base, const struct event_group *group,
			 const struct event_groups *others)
{
	for (size_t i = 0; i < others->count; i++) {
		struct schedule schedule = *base;

		if (event_group_schedule(&others->items[i], &schedule) &&
		    event_group_schedule(group, &schedule))
			return true;
	}
	return false;
}

/* Groups of which no two fit together. Unlike counting, this sees large groups and LBR filters. */
static void count_incompatible(const struct schedule *base, const struct event_groups *groups,
			       struct bound *bound)
{
	struct event_groups incompatible = { 0 };

	for (size_t i = 0; i < groups->count; i++)
		if (!can_join_any(base, &groups->items[i], &incompatible))
			VECTOR_PUSH(&incompatible, groups->items[i]);
	if (raise_to(bound, incompatible.count, 0))
		phrase_add(&bound->reason, "no two of %zu events or groups can run together",
			   incompatible.count);
	free(incompatible.items);
}

struct bound bound_find(const struct schedule *base, const struct event_groups *groups)
{
	struct bound bound = { 0 };

	count_events(base, groups, false, &bound);
	count_events(base, groups, true, &bound);
	count_incompatible(base, groups, &bound);
	return bound;
}
