/* A simulation of how Linux places a group, and the search for an order that suits it. */
#include "plan/mainline.h"

#include <assert.h>
#include <string.h>

#define FIXED_SLOTS 3 /* top-down slots */

void mainline_init(struct member *member, const struct planner *planner)
{
	struct cpu cpu = *planner->options->cpu;
	struct event_spec spec = member->event->spec;

	cpu.value_constraints = NULL;
	spec.listed_counters = 0;
	spec.listed_registers = 0;
	member->mainline_status = demand_init(&member->mainline, &cpu, planner->counters, &spec);
}

unsigned mainline_events(const struct team *team, struct mainline_event *events)
{
	unsigned count = 0;

	for (unsigned i = 0; i < team->count; i++)
		if (team->members[i]->mainline_status == DRIVER_OK)
			events[count++] =
				(struct mainline_event){ team->members[i], 0, NO_COUNTER };
	return count;
}

static const struct way *way_of(const struct mainline_event *event)
{
	return &event->member->mainline.ways[event->way];
}

static bool claim(struct mainline_pmu *pmu, enum shared_register shared, uint64_t value)
{
	struct register_claim *held = &pmu->registers[shared];

	if (shared != SHARED_NONE && held->users && held->value != value)
		return false;
	*held = (struct register_claim){ value, held->users + 1 };
	return true;
}

/* A newcomer may move to the other register, for good. A holder never makes room. */
static bool claim_registers(struct mainline_pmu *pmu, struct mainline_event *event)
{
	const struct demand *demand = &event->member->mainline;

	if (!claim(pmu, way_of(event)->shared, demand->value)) {
		if (demand->nr_ways == 1 ||
		    !claim(pmu, demand->ways[!event->way].shared, demand->value))
			return false;
		event->way = !event->way;
	}
	return !demand->lbr_filter || claim(pmu, SHARED_LBR_FILTER, demand->lbr_filter);
}

static bool can_keep_counters(const struct mainline_pmu *pmu)
{
	uint64_t used = 0;

	for (unsigned i = 0; i < pmu->count; i++) {
		const struct mainline_event *event = pmu->events[i];

		if (event->counter == NO_COUNTER ||
		    !(BIT(event->counter) & way_of(event)->counters & ~used))
			return false;
		used |= BIT(event->counter);
	}
	return true;
}

/* Events with the fewest counters choose first, and no choice is taken back. */
static bool assign_greedily(const struct mainline_pmu *pmu)
{
	unsigned chosen[MAX_COUNTERS] = { 0 };
	uint64_t used = 0;

	for (int weight = 1; weight <= MAX_COUNTERS; weight++) {
		for (unsigned i = 0; i < pmu->count; i++) {
			uint64_t allowed = way_of(pmu->events[i])->counters;
			uint64_t fixed = allowed & ~used & ~GENERAL_COUNTERS;

			if (__builtin_popcountll(allowed) != weight)
				continue;
			if (!(allowed & ~used))
				return false;
			chosen[i] = __builtin_ctzll(fixed ? fixed : allowed & ~used);
			used |= BIT(chosen[i]);
		}
	}
	for (unsigned i = 0; i < pmu->count; i++)
		pmu->events[i]->counter = chosen[i];
	return true;
}

enum mainline_verdict mainline_add(struct mainline_pmu *pmu, struct mainline_event *events,
				   unsigned count)
{
	struct mainline_pmu with = *pmu;

	if (pmu->count + count > MAX_COUNTERS)
		return MAINLINE_NO_COUNTER;
	for (unsigned i = 0; i < count; i++) {
		if (!claim_registers(&with, &events[i]))
			return MAINLINE_NO_REGISTER;
		with.events[with.count++] = &events[i];
	}
	if (!can_keep_counters(&with) && !assign_greedily(&with))
		return MAINLINE_NO_COUNTER;
	*pmu = with;
	return MAINLINE_FITS;
}

enum mainline_verdict mainline_validate(const struct team *team)
{
	struct mainline_event events[ARRAY_SIZE(team->members)];
	struct mainline_pmu pmu = { 0 };

	return mainline_add(&pmu, events, mainline_events(team, events));
}

/* An event of a fixed counter has a twin on the general ones, so to swap those does no harm. */
bool mainline_is_misplaced(const struct mainline_event *event)
{
	uint64_t right = demand_counters(&event->member->demand) & GENERAL_COUNTERS;

	return right && event->counter < FIRST_FIXED && !(right & BIT(event->counter));
}

/* Linux checks a group each time that it grows. */
static bool opens(struct team team)
{
	for (; team.count > 1; team.count--)
		if (mainline_validate(&team) != MAINLINE_FITS)
			return false;
	return true;
}

/* The number of members that Linux puts on a wrong counter, or more than all if it runs none. */
static unsigned count_faults(const struct planner *planner, const struct team *team)
{
	struct mainline_event watchdog = { planner->watchdog, 0, NO_COUNTER };
	struct mainline_event events[ARRAY_SIZE(team->members)];
	unsigned count = mainline_events(team, events);
	struct mainline_pmu pmu = { 0 };
	unsigned faults = 0;

	if (planner->watchdog)
		mainline_add(&pmu, &watchdog, 1);
	if (mainline_add(&pmu, events, count) != MAINLINE_FITS || !opens(*team))
		return team->count + 1;
	for (unsigned i = 0; i < count; i++)
		faults += mainline_is_misplaced(&events[i]);
	return faults;
}

/* Loads must follow mem-loads-aux, and top-down metrics must have slots for their leader. */
static bool must_lead(const struct member *member)
{
	return member->demand.beside_alone ||
	       demand_counters(&member->demand) == BIT(FIXED(FIXED_SLOTS));
}

static void move_member(struct team *team, unsigned from, unsigned to)
{
	struct member *member = team->members[from];

	for (; from > to; from--)
		team->members[from] = team->members[from - 1];
	team->members[to] = member;
}

/* Among equals Linux hands out counters in order, so this order leads it to our placement. */
static void order_by_counter(const struct planner *planner, struct team *team)
{
	struct schedule schedule = { .counters = planner->counters };
	bool fits = team_schedule(team, &schedule);
	unsigned count = 0;

	assert(fits);
	for (unsigned counter = 0; counter < NO_COUNTER; counter++)
		for (unsigned i = 0; i < schedule.count; i++)
			if (schedule.placed[i].counter == counter)
				team->members[count++] = member_of(schedule.placed[i].demand);
}

bool mainline_order(const struct planner *planner, struct team *team)
{
	unsigned nr_leaders = 0;
	unsigned faults;

	order_by_counter(planner, team);
	for (unsigned i = 0; i < team->count; i++)
		if (must_lead(team->members[i]))
			move_member(team, i, nr_leaders++);
	faults = count_faults(planner, team);
	/* To move one member ahead of the others gives it the first pick of the registers. */
	for (unsigned i = nr_leaders + 1; i < team->count && faults; i++) {
		struct team other = *team;
		unsigned other_faults;

		move_member(&other, i, nr_leaders);
		other_faults = count_faults(planner, &other);
		if (other_faults < faults) {
			*team = other;
			faults = other_faults;
		}
	}
	return faults <= team->count;
}
