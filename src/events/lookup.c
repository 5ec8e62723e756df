/* Looks through a list of events that has been read, and completes it. */
#include <string.h>

#include "events/events.h"

struct word event_bare_name(const struct event *event)
{
	return word_between(event->name, event->name + strcspn(event->name, ":/"));
}

const struct event *events_find(const struct event_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (word_is(event_bare_name(&list->items[i]), name))
			return &list->items[i];
	return NULL;
}

static bool lacks_aux_event(const struct event_list *list, const struct cpu *cpu, size_t index)
{
	if (!cpu->loads_need_aux || list->items[index].spec.config != cpu->aliases.memory_loads)
		return false;
	for (size_t i = list->items[index].leader; i < index; i++)
		if (list->items[i].spec.config == cpu->aliases.memory_loads_aux)
			return false;
	return true;
}

/* Moves the last event into the group of event @index, just before that. */
static void move_last_before(struct event_list *list, size_t index)
{
	struct event moved = list->items[list->count - 1], *place = &list->items[index];

	moved.leader = place->leader;
	moved.pinned = place->pinned;
	moved.exclusive = place->exclusive;
	memmove(place + 1, place, (list->count - 1 - index) * sizeof(*place));
	*place = moved;
	for (size_t i = index; i < list->count; i++)
		list->items[i].leader += list->items[i].leader > index;
}

int events_add_companions(struct event_list *list, struct catalogue *catalogue, struct error *error)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!lacks_aux_event(list, catalogue_cpu(catalogue), i))
			continue;
		if (events_parse(list, catalogue, "mem-loads-aux:u", error))
			return -1;
		move_last_before(list, i);
	}
	return 0;
}

size_t events_group_end(const struct event_list *list, size_t leader)
{
	size_t end = leader + 1;

	while (end < list->count && list->items[end].leader == leader)
		end++;
	return end;
}

bool events_need_pmu(const struct event_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (event_needs_pmu(&list->items[i]))
			return true;
	return false;
}

static bool is_aux_event(const struct event *event)
{
	return event->meaning && event->meaning->source == EVENT_COMPANION;
}

bool events_only_counts(const struct event_list *list, size_t index)
{
	const struct event *event = &list->items[index];
	const struct event *leader = &list->items[event->leader];
	uint64_t filter = event->spec.branch_filter;

	if (is_aux_event(event))
		return true;
	if (is_aux_event(leader)) /* mem-loads-aux takes no samples */
		leader++;
	return leader != event && !event->period &&
	       (leader->reads_group ||
		(filter & BRANCH_COUNTERS && !branch_filter_classes(filter)));
}
