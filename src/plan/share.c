/* Runs the driver's rotation once round, to learn each group's place and share of time. */
#include <assert.h>
#include <stdlib.h>

#include "driver/rotation.h"
#include "plan/planner.h"

struct runner {
	struct group group; /* first, so that the rotation's lists lead back here */
	const struct team *team;
	struct plan_group *result;
	size_t turns;	      /* in which it ran */
	struct runner *ahead; /* a group that did not fit, and so kept this one off */
};

struct round {
	const struct planner *planner;
	struct rotation rotation;
	struct runner *runners;
	size_t count;
};

static void record_places(const struct runner *runner, const struct schedule *schedule)
{
	for (unsigned i = 0; i < runner->group.count; i++) {
		const struct placement *at = schedule_find(schedule, &runner->group.demands[i]);

		runner->result->places[i] = (struct plan_place){
			.event = runner->team->members[i]->event,
			.counter = at->counter,
			.config = at->way->config,
			.msr = shared_register_msr(at->way->shared),
		};
	}
}

/* Returns the first group of @list that is not running, or NULL. */
static struct runner *credit(const struct round *round, struct group *list)
{
	for (; list && list->state == GROUP_RUNNING; list = list->next) {
		struct runner *runner = (struct runner *)list;

		if (!runner->turns++)
			record_places(runner, &round->rotation.schedule);
	}
	return (struct runner *)list;
}

static void add_running(struct team *present, const struct group *list)
{
	for (; list && list->state == GROUP_RUNNING; list = list->next) {
		const struct team *team = ((const struct runner *)list)->team;

		for (unsigned i = 0; i < team->count; i++)
			team_add(present, team->members[i]);
	}
}

static bool has_room(const struct planner *planner, const struct team *present,
		     const struct team *newcomers)
{
	struct schedule schedule = { .counters = planner->counters };

	return team_schedule(present, &schedule) && team_schedule(newcomers, &schedule);
}

/* Blames the groups that are always on, if they are enough to keep @team off. */
static char *explain_wait(const struct round *round, const struct team *team)
{
	const struct planner *planner = round->planner;
	struct team present = { 0 };

	if (planner->watchdog)
		team_add(&present, planner->watchdog);
	add_running(&present, round->rotation.pinned);
	if (!has_room(planner, &present, team))
		return conflict_explain(planner, &present, team);
	add_running(&present, round->rotation.flexible);
	if (has_room(planner, &present, team))
		return memory_copy_string(
			"an exclusive group runs with no other. Drop the modifier e");
	return planner->options->pack ? NULL : conflict_explain(planner, &present, team);
}

static void observe(const struct round *round, struct group *list)
{
	struct runner *first_off = credit(round, list);

	if (!first_off)
		return;
	if (!first_off->result->reason)
		first_off->result->reason = explain_wait(round, first_off->team);
	for (struct group *behind = first_off->group.next; behind; behind = behind->next)
		((struct runner *)behind)->ahead = first_off;
}

/* Returns the number of turns. */
static size_t go_round(struct round *round)
{
	size_t nr_flexible = 0;
	size_t turns = 0;

	for (size_t i = 0; i < round->count; i++)
		nr_flexible += !round->runners[i].group.pinned;
	rotation_fill(&round->rotation);
	observe(round, round->rotation.pinned);
	do {
		observe(round, round->rotation.flexible);
	} while (++turns < nr_flexible && rotation_turn(&round->rotation));
	return turns;
}

static void conclude(const struct round *round, const struct runner *runner, size_t turns)
{
	struct plan_group *result = runner->result;
	struct schedule empty = { .counters = round->planner->counters };

	result->share = (double)runner->turns / (double)(runner->group.pinned ? 1 : turns);
	if (!runner->turns) {
		bool valid = schedule_add(&empty, runner->group.demands, runner->group.count);

		assert(valid);
		record_places(runner, &empty);
	}
	if (!result->reason && runner->ahead && (!round->planner->options->pack || !runner->turns))
		phrase_add(&result->reason,
			   "it is not offered while the group of %s, ahead of it, does not fit. "
			   "Change that group",
			   runner->ahead->team->members[0]->event->name);
}

static void enter(struct round *round, const struct team *team, struct plan_group *result)
{
	struct runner *runner = &round->runners[round->count++];
	struct demand *demands = memory_new(team->count, sizeof(*demands));

	for (unsigned i = 0; i < team->count; i++)
		demands[i] = team->members[i]->demand;
	result->count = runner->group.count = team->count;
	result->pinned = runner->group.pinned = team->pinned;
	result->exclusive = runner->group.exclusive = team->exclusive;
	runner->group.demands = demands;
	runner->team = team;
	runner->result = result;
	rotation_add(&round->rotation, &runner->group);
}

void share_out(const struct planner *planner, const struct teams *teams)
{
	struct plan *plan = planner->plan;
	struct round round = {
		.planner = planner,
		.rotation.schedule.counters = planner->counters,
		.runners = memory_new(teams->count + 1, sizeof(*round.runners)),
	};
	size_t turns;

	if (planner->watchdog)
		schedule_add(&round.rotation.schedule, &planner->watchdog->demand, 1);
	for (size_t i = 0; i < teams->count; i++)
		VECTOR_PUSH(&plan->groups, (struct plan_group){ 0 });
	for (size_t i = 0; i < teams->count; i++)
		enter(&round, &teams->items[i], &plan->groups.items[i]);
	turns = go_round(&round);
	for (size_t i = 0; i < round.count; i++) {
		conclude(&round, &round.runners[i], turns);
		free((void *)round.runners[i].group.demands);
	}
	free(round.runners);
}
