/* Shares a schedule between groups of events over time, by Linux's rules. */
#ifndef SKIDLESS_DRIVER_ROTATION_H
#define SKIDLESS_DRIVER_ROTATION_H

#include "driver/schedule.h"

enum group_state {
	GROUP_WAITING,
	GROUP_RUNNING,
	GROUP_FAILED, /* it is pinned and was left off, so it is not offered again */
};

/* Events that run all together or not at all. The caller sets the first four fields. */
struct group {
	const struct demand *demands;
	unsigned count;
	bool pinned, exclusive;

	enum group_state state;
	struct group *next;
};

/*
 * To start, set @schedule's counters and zero the rest. Events that the caller adds to @schedule
 * itself, such as a watchdog's, stay on throughout.
 */
struct rotation {
	struct schedule schedule;
	struct group *pinned, *flexible; /* in the order in which they are offered */
};

/* The group goes to the end of its list, and waits for rotation_fill(). */
void rotation_add(struct rotation *rotation, struct group *group);
void rotation_remove(struct rotation *rotation, struct group *group);

/* Offers the groups afresh: pinned ones, then flexible ones, each list until one does not fit. */
void rotation_fill(struct rotation *rotation);
bool rotation_has_waiters(const struct rotation *rotation);
/*
 * A tick. If a flexible group is waiting, moves the first to the end, fills again and returns true.
 * As many turns as there are flexible groups bring the list back to its order.
 */
bool rotation_turn(struct rotation *rotation);

#endif
