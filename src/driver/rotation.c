/* Pinned and flexible groups, and the turns that they take. */
#include "driver/rotation.h"

#include <stddef.h>

static struct group **list_of(struct rotation *rotation, const struct group *group)
{
	return group->pinned ? &rotation->pinned : &rotation->flexible;
}

/* The link that leads to @group, which may be NULL for the end. */
static struct group **link_to(struct group **link, const struct group *group)
{
	while (*link != group)
		link = &(*link)->next;
	return link;
}

static void take_off(struct rotation *rotation, struct group *group)
{
	if (group->state != GROUP_RUNNING)
		return;
	schedule_remove(&rotation->schedule, group->demands, group->count);
	group->state = GROUP_WAITING;
}

void rotation_add(struct rotation *rotation, struct group *group)
{
	group->state = GROUP_WAITING;
	group->next = NULL;
	*link_to(list_of(rotation, group), NULL) = group;
}

void rotation_remove(struct rotation *rotation, struct group *group)
{
	take_off(rotation, group);
	*link_to(list_of(rotation, group), group) = group->next;
}

/* Whether any group is on the PMU, and whether it is an exclusive one. */
enum occupancy {
	OCCUPANCY_NONE,
	OCCUPANCY_SHARED,
	OCCUPANCY_EXCLUSIVE,
};

static void offer(struct rotation *rotation, struct group *list, enum occupancy *occupancy)
{
	bool open = true;

	for (struct group *group = list; group; group = group->next) {
		if (group->state == GROUP_FAILED)
			continue;
		open = open && *occupancy != OCCUPANCY_EXCLUSIVE &&
		       (!group->exclusive || *occupancy == OCCUPANCY_NONE) &&
		       schedule_add(&rotation->schedule, group->demands, group->count);
		if (open) {
			group->state = GROUP_RUNNING;
			*occupancy = group->exclusive ? OCCUPANCY_EXCLUSIVE : OCCUPANCY_SHARED;
		} else if (group->pinned) {
			group->state = GROUP_FAILED;
		}
	}
}

void rotation_fill(struct rotation *rotation)
{
	enum occupancy occupancy = OCCUPANCY_NONE;

	for (struct group *group = rotation->pinned; group; group = group->next)
		take_off(rotation, group);
	for (struct group *group = rotation->flexible; group; group = group->next)
		take_off(rotation, group);
	offer(rotation, rotation->pinned, &occupancy);
	offer(rotation, rotation->flexible, &occupancy);
}

bool rotation_has_waiters(const struct rotation *rotation)
{
	for (const struct group *group = rotation->flexible; group; group = group->next)
		if (group->state == GROUP_WAITING)
			return true;
	return false;
}

bool rotation_turn(struct rotation *rotation)
{
	struct group *first = rotation->flexible;

	if (!rotation_has_waiters(rotation))
		return false;
	rotation_remove(rotation, first);
	rotation_add(rotation, first);
	rotation_fill(rotation);
	return true;
}
