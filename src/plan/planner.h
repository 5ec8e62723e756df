/* What the files of the planner share. */
#ifndef SKIDLESS_PLAN_PLANNER_H
#define SKIDLESS_PLAN_PLANNER_H

#include "driver/schedule.h"
#include "plan/phrase.h"
#include "plan/plan.h"

#define GENERAL_COUNTERS LOW_BITS(FIRST_FIXED)

struct member {
	struct demand demand; /* first, for member_of(); has no ways if the event is invalid */
	const struct event *event;
	struct demand mainline; /* by Linux's own tables; valid if the status is DRIVER_OK */
	enum driver_status mainline_status;
	bool noted_place, noted_alone; /* each remark on Linux is made once */
};

/* Members that run together. Only a team that is being tried has more than fit. */
struct team {
	struct member *members[MAX_COUNTERS + 1];
	unsigned count;
	bool pinned, exclusive;
};

struct teams {
	struct team *items;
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

/* A way that a demand lacks is all zeros. */
static inline uint64_t demand_counters(const struct demand *demand)
{
	return demand->ways[0].counters | demand->ways[1].counters;
}

/* A bit for each enum shared_register that can take its value. */
static inline uint64_t demand_registers(const struct demand *demand)
{
	return (BIT(demand->ways[0].shared) | BIT(demand->ways[1].shared)) & ~BIT(SHARED_NONE);
}

static inline bool member_has_code(const struct member *member, uint16_t code)
{
	return code && (member->event->spec.config & EVENT_CODE_MASK) == code;
}

static inline void team_add(struct team *team, struct member *member)
{
	team->members[team->count++] = member;
}

/* Adds the members in order. On failure the earlier ones stay. */
static inline bool team_schedule(const struct team *team, struct schedule *schedule)
{
	for (unsigned i = 0; i < team->count; i++)
		if (!schedule_add(schedule, &team->members[i]->demand, 1))
			return false;
	return true;
}

/* conflict.c. A new string: why @newcomers cannot all join @present, and what to change. */
char *conflict_explain(const struct planner *planner, const struct team *present,
		       const struct team *newcomers);
/* Whether TakenAlone is all that keeps @team from fitting. */
bool conflict_is_only_alone(const struct planner *planner, const struct team *team);

/* share.c. Gives the plan a group for each of @teams, placed and with its share of time. */
void share_out(const struct planner *planner, const struct teams *teams);

/* pack.c. Replaces @teams by the fewest that it can find, and sets the plan's lower bound. */
void pack_teams(const struct planner *planner, struct teams *teams);

struct bound {
	size_t groups;
	char *reason;
};

/* bound.c. No fewer groups can hold @teams, if each group runs beside @base. */
struct bound bound_find(const struct schedule *base, const struct teams *teams);

#endif
