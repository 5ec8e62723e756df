/* Simulates one full rotation of the driver, to learn each group's counters and share of time. */
#include <assert.h>
#include <stdlib.h>

#include "driver/rotation.h"
#include "plan/planner.h"

struct group_run {
	struct group scheduled; /* first, so that the rotation's lists lead back here */
	const struct event_group *group;
	struct plan_group *result;
	size_t turns;		 /* in which it ran */
	struct group_run *ahead; /* a group that did not fit, and so kept this one off */
};

struct rotation_run {
	const struct planner *planner;
	struct rotation rotation;
	struct group_run *runs;
	size_t count;
};

static void record_places(const struct group_run *run, const struct schedule *schedule)
{
	for (unsigned i = 0; i < run->scheduled.count; i++) {
		const struct placement *at = schedule_find(schedule, &run->scheduled.demands[i]);

		run->result->places[i] = (struct plan_place){
			.event = run->group->members[i]->event,
			.counter = at->counter,
			.config = at->variant->config,
			.msr = shared_register_msr(at->variant->shared),
		};
	}
}

/* Returns the first group of @list that is not running, or NULL. */
static struct group_run *count_turn(const struct rotation_run *round, struct group *list)
{
	for (; list && list->state == GROUP_RUNNING; list = list->next) {
		struct group_run *run = (struct group_run *)list;

		if (!run->turns++)
			record_places(run, &round->rotation.schedule);
	}
	return (struct group_run *)list;
}

static void add_running(struct event_group *present, const struct group *list)
{
	for (; list && list->state == GROUP_RUNNING; list = list->next) {
		const struct event_group *group = ((const struct group_run *)list)->group;

		for (unsigned i = 0; i < group->count; i++)
			event_group_add(present, group->members[i]);
	}
}

static bool has_room(const struct planner *planner, const struct event_group *present,
		     const struct event_group *newcomers)
{
	struct schedule schedule = { .counters = planner->counters };

	return event_group_schedule(present, &schedule) &&
	       event_group_schedule(newcomers, &schedule);
}

/* Names only the watchdog and the pinned groups, if they alone keep @group off the PMU. */
static char *explain_wait(const struct rotation_run *round, const struct event_group *group)
{
	const struct planner *planner = round->planner;
	struct event_group present = { 0 };

	if (planner->watchdog)
		event_group_add(&present, planner->watchdog);
	add_running(&present, round->rotation.pinned);
	if (!has_room(planner, &present, group))
		return conflict_explain(planner, &present, group);
	add_running(&present, round->rotation.flexible);
	if (has_room(planner, &present, group))
		return memory_copy_string(
			"an exclusive group runs with no other. Drop the modifier e");
	return planner->options->pack ? NULL : conflict_explain(planner, &present, group);
}

static void observe(const struct rotation_run *round, struct group *list)
{
	struct group_run *first_off = count_turn(round, list);

	if (!first_off)
		return;
	if (!first_off->result->reason)
		first_off->result->reason = explain_wait(round, first_off->group);
	for (struct group *behind = first_off->scheduled.next; behind; behind = behind->next)
		((struct group_run *)behind)->ahead = first_off;
}

/* Returns the number of turns. */
static size_t go_round(struct rotation_run *round)
{
	size_t nr_flexible = 0;
	size_t turns = 0;

	for (size_t i = 0; i < round->count; i++)
		nr_flexible += !round->runs[i].scheduled.pinned;
	rotation_fill(&round->rotation);
	observe(round, round->rotation.pinned);
	do {
		observe(round, round->rotation.flexible);
	} while (++turns < nr_flexible && rotation_turn(&round->rotation));
	return turns;
}

static void set_share(const struct rotation_run *round, const struct group_run *run, size_t turns)
{
	struct plan_group *result = run->result;
	struct schedule empty = { .counters = round->planner->counters };

	result->share = (double)run->turns / (double)(run->scheduled.pinned ? 1 : turns);
	if (!run->turns) {
		bool valid = schedule_add(&empty, run->scheduled.demands, run->scheduled.count);

		assert(valid);
		record_places(run, &empty);
	}
	if (!result->reason && run->ahead && (!round->planner->options->pack || !run->turns))
		phrase_add(&result->reason,
			   "it is not offered while the group of %s, ahead of it, does not fit. "
			   "Change that group",
			   run->ahead->group->members[0]->event->name);
}

static void enter(struct rotation_run *round, const struct event_group *group,
		  struct plan_group *result)
{
	struct group_run *run = &round->runs[round->count++];
	struct demand *demands = memory_new(group->count, sizeof(*demands));

	for (unsigned i = 0; i < group->count; i++)
		demands[i] = group->members[i]->demand;
	result->count = run->scheduled.count = group->count;
	result->pinned = run->scheduled.pinned = group->pinned;
	result->exclusive = run->scheduled.exclusive = group->exclusive;
	run->scheduled.demands = demands;
	run->group = group;
	run->result = result;
	rotation_add(&round->rotation, &run->scheduled);
}

void share_simulate(const struct planner *planner, const struct event_groups *groups)
{
	struct plan *plan = planner->plan;
	struct rotation_run round = {
		.planner = planner,
		.rotation.schedule.counters = planner->counters,
		.runs = memory_new(groups->count + 1, sizeof(*round.runs)),
	};
	size_t turns;

	if (planner->watchdog)
		schedule_add(&round.rotation.schedule, &planner->watchdog->demand, 1);
	for (size_t i = 0; i < groups->count; i++)
		VECTOR_PUSH(&plan->groups, (struct plan_group){ 0 });
	for (size_t i = 0; i < groups->count; i++)
		enter(&round, &groups->items[i], &plan->groups.items[i]);
	turns = go_round(&round);
	for (size_t i = 0; i < round.count; i++) {
		set_share(&round, &round.runs[i], turns);
		free((void *)round.runs[i].scheduled.demands);
	}
	free(round.runs);
}
