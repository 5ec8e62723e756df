/* What the files of the planner share. */
#ifndef SKIDLESS_PLAN_PLANNER_H
#define SKIDLESS_PLAN_PLANNER_H

#include "driver/schedule.h"
#include "plan/phrase.h"
#include "plan/plan.h"

#define GENERAL_COUNTERS LOW_BITS(FIRST_FIXED)

struct member {
	struct demand demand; /* first, for member_of(); no variants if it is invalid */
	const struct event *event;
	struct demand mainline; /* by Linux's own tables; valid if the status is DRIVER_OK */
	enum driver_status mainline_status;
	bool noted_place, noted_alone; /* each remark on Linux is made once */
};

/* Events that run together. It has room for one more than can fit, to try that one. */
struct event_group {
	struct member *members[MAX_COUNTERS + 1];
	unsigned count;
	bool pinned, exclusive;
};

struct event_groups {
	struct event_group *items;
	size_t count, capacity;
};

struct planner {
	const struct plan_options *options;
	uint64_t counters;
	struct member *watchdog; /* or NULL */
	struct plan *plan;
};

/* @demand must be a member's own, not a copy. */
static inline struct member *member_of(const struct demand *demand)
{
	return (struct member *)demand;
}

/* An unused variant is all zeros. */
static inline uint64_t demand_counters(const struct demand *demand)
{
	return demand->variants[0].counters | demand->variants[1].counters;
}

/* A bit for each enum shared_register that can take its value. */
static inline uint64_t demand_registers(const struct demand *demand)
{
	return (BIT(demand->variants[0].shared) | BIT(demand->variants[1].shared)) &
	       ~BIT(SHARED_NONE);
}

static inline bool member_has_code(const struct member *member, uint16_t code)
{
	return code && (member->event->spec.config & EVENT_CODE_MASK) == code;
}

static inline void event_group_add(struct event_group *group, struct member *member)
{
	group->members[group->count++] = member;
}

/* Adds the members in order. On failure the earlier ones stay. */
static inline bool event_group_schedule(const struct event_group *group, struct schedule *schedule)
{
	for (unsigned i = 0; i < group->count; i++)
		if (!schedule_add(schedule, &group->members[i]->demand, 1))
			return false;
	return true;
}

/* conflict.c. A new string: why @newcomers cannot all join @present, and what to change. */
char *conflict_explain(const struct planner *planner, const struct event_group *present,
		       const struct event_group *newcomers);
/* Whether TakenAlone is all that keeps @group from fitting. */
bool conflict_is_only_alone(const struct planner *planner, const struct event_group *group);

/* share.c. Gives the plan a group for each of @groups, placed and with its share of time. */
void share_simulate(const struct planner *planner, const struct event_groups *groups);

/* pack.c. Replaces @groups by the fewest that it can find, and sets the plan's lower bound. */
void pack_groups(const struct planner *planner, struct event_groups *groups);

struct bound {
	size_t groups;
	char *reason;
};

/* bound.c. No fewer groups can hold @groups, if each group runs beside @base. */
struct bound bound_find(const struct schedule *base, const struct event_groups *groups);

#endif
