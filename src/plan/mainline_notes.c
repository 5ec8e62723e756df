/* Says where Linux would do otherwise than the plan. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plan/mainline.h"

/* Adds a remark and returns its text, for the caller to write. The next call may move it. */
static char **remark(const struct planner *planner, const struct member *member)
{
	struct plan *plan = planner->plan;

	VECTOR_PUSH(&plan->mainline, (struct plan_remark){ .event = member->event });
	return &plan->mainline.items[plan->mainline.count - 1].text;
}

static void note_lone_refusal(const struct planner *planner, const struct member *member)
{
	const struct event_spec *spec = &member->event->spec;
	const struct extra_register *row = cpu_extra_register(planner->options->cpu, spec->config);
	char **text = remark(planner, member);

	phrase_add(text, "Linux refuses it, although Intel's list has it: ");
	if (member->mainline_status == DRIVER_BAD_VALUE && row) {
		phrase_add(text, "bits %#" PRIx64 " are outside its valid mask for ",
			   spec->config1 & ~row->valid);
		phrase_add_registers(text, BIT(row->shared));
	} else {
		phrase_add(text, "its own tables give it no counter");
	}
}

static void add_narrower_tables(char **text, const struct event_group *group)
{
	for (unsigned i = 0; i < group->count; i++) {
		const struct member *member = group->members[i];
		uint64_t theirs = demand_counters(&member->mainline);

		if (demand_counters(&member->demand) & ~theirs) {
			phrase_add(text, "; they confine %s to ", member->event->name);
			phrase_add_counters(text, theirs);
		}
	}
}

static bool fits_its_tables(const struct planner *planner, const struct event_group *group)
{
	struct schedule schedule = { .counters = planner->counters };

	for (unsigned i = 0; i < group->count; i++)
		if (!schedule_add(&schedule, &group->members[i]->mainline, 1))
			return false;
	return true;
}

/* The last member of @group is the one refused. */
static void note_group_refusal(const struct planner *planner, const struct event_group *group,
			       enum mainline_verdict verdict)
{
	char **text = remark(planner, group->members[group->count - 1]);

	phrase_add(text, "Linux refuses to add it to its group (EINVAL), although it fits: ");
	if (!fits_its_tables(planner, group)) {
		phrase_add(text, "by its own tables the group is full");
		add_narrower_tables(text, group);
	} else if (verdict == MAINLINE_NO_REGISTER) {
		phrase_add(text, "an earlier member has taken its register, and Linux never moves "
				 "a holder. Put this event first in the group");
	} else {
		phrase_add(text, "it hands out counters greedily, and never takes a choice back. "
				 "Split the group");
	}
}

static void note_acceptance(const struct planner *planner, const struct event_group *group)
{
	struct member *member = group->members[group->count - 1];
	char **text = remark(planner, member);

	phrase_add(text, "Linux accepts it%s", group->count > 1 ? " in its group" : "");
	if (!member->demand.nr_variants)
		phrase_add(text, ", and runs it where Intel says that it does not count");
	else if (conflict_is_only_alone(planner, group))
		phrase_add(text, ", as it does not enforce TakenAlone; the counts may be wrong");
	else
		phrase_add(text, ", as it places the members by its own tables");
}

static bool lacks_aux(const struct cpu *cpu, const struct event_group *earlier,
		      const struct member *member)
{
	if (!cpu->loads_need_aux || !member_has_code(member, cpu->aliases.memory_loads))
		return false;
	for (unsigned i = 0; i < earlier->count; i++)
		if (member_has_code(earlier->members[i], cpu->aliases.memory_loads_aux))
			return false;
	/* Intel's names for the same code are often only counted, which needs no mem-loads-aux. */
	return member->event->spec.precise || !member->event->from_list;
}

void mainline_note_open(const struct planner *planner, struct event_group *opened,
			struct member *member, bool accepted)
{
	struct event_group with = *opened;
	enum mainline_verdict verdict;

	if (member->mainline_status != DRIVER_OK) {
		if (accepted)
			note_lone_refusal(planner, member);
		return;
	}
	if (lacks_aux(planner->options->cpu, opened, member))
		phrase_add(remark(planner, member),
			   "Linux refuses to sample its data source (ENODATA) unless mem-loads-aux "
			   "comes before it in its group");
	event_group_add(&with, member);
	verdict = mainline_validate(&with);
	if (verdict != MAINLINE_FITS && accepted)
		note_group_refusal(planner, &with, verdict);
	if (verdict == MAINLINE_FITS && !accepted)
		note_acceptance(planner, &with);
	if (verdict == MAINLINE_FITS)
		*opened = with;
}

static void note_counter(const struct planner *planner, const struct mainline_event *event)
{
	struct member *member = event->member;
	char **text;

	if (member->noted_place || !mainline_is_misplaced(event))
		return;
	member->noted_place = true;
	text = remark(planner, member);
	phrase_add(text, "Linux puts it on %s, the wrong counter: Intel allows only ",
		   plan_counter_name(event->counter).text);
	phrase_add_counters(text, demand_counters(&member->demand));
}

static void note_taken_alone(const struct planner *planner, const struct mainline_pmu *pmu,
			     struct member *member)
{
	for (unsigned i = 0; i < pmu->count && member->demand.alone && !member->noted_alone; i++) {
		const struct member *other = pmu->events[i]->member;

		if (other == member || other->demand.beside_alone ||
		    pmu->events[i]->counter >= FIRST_FIXED)
			continue;
		member->noted_alone = true;
		phrase_add(remark(planner, member),
			   "Linux runs it beside %s, although Intel's list marks it TakenAlone. "
			   "An exclusive group (:e) keeps other groups off",
			   other->event->name);
	}
}

struct opened_group {
	const struct event_group *group;
	struct mainline_event events[MAX_COUNTERS];
};

/* Schedules the pinned or the flexible groups, starting at @first. Returns whether all fitted. */
static bool offer(struct mainline_pmu *pmu, struct opened_group *entries, size_t count,
		  size_t first, bool pinned)
{
	const struct event_group *last = NULL;

	for (size_t i = 0; i < count; i++) {
		struct opened_group *entry = &entries[(first + i) % count];

		if (entry->group->pinned != pinned)
			continue;
		if ((last && (last->exclusive || entry->group->exclusive)) ||
		    mainline_add(pmu, entry->events, entry->group->count) != MAINLINE_FITS)
			return false;
		last = entry->group;
	}
	return true;
}

void mainline_note_running(const struct planner *planner, const struct event_groups *opened)
{
	struct opened_group *entries = memory_new(opened->count + 1, sizeof(*entries));
	struct mainline_event watchdog = { planner->watchdog, 0, NO_COUNTER };
	struct mainline_pmu pinned = { 0 };
	bool all_on = false;

	for (size_t i = 0; i < opened->count; i++) {
		entries[i].group = &opened->items[i];
		mainline_events(entries[i].group, entries[i].events);
	}
	if (planner->watchdog)
		mainline_add(&pinned, &watchdog, 1);
	offer(&pinned, entries, opened->count, 0, true);
	for (size_t first = 0; first < opened->count && !all_on; first++) {
		struct mainline_pmu pmu = pinned;

		all_on = offer(&pmu, entries, opened->count, first, false);
		for (unsigned i = 0; i < pmu.count; i++) {
			note_counter(planner, pmu.events[i]);
			note_taken_alone(planner, &pmu, pmu.events[i]->member);
		}
	}
	free(entries);
}
