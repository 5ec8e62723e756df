/* Which events are opened on which PMU, in which groups and in which order. */
#include "measure/backends/perf_event/setup.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "measure/backends/perf_event/attrs.h"
#include "plan/plan.h"

#define LOADS_AUX "mem-loads-aux"

/* The work for one PMU. */
struct placing {
	struct host_setup *setup;
	const struct host_request *request;
	const struct event_list *list;
	const struct host_pmu *pmu; /* NULL if the machine has none */
	struct error *error;
};

/* A group that needs no PMU is opened once, along with the first. */
static bool belongs(const struct host_request *request, size_t pmu, size_t first)
{
	const struct event_list *list = &request->lists[pmu];
	bool needs_pmu = false;

	for (size_t i = first; i < events_group_end(list, first); i++) {
		if (list->items[i].is_elsewhere)
			return false;
		needs_pmu |= event_needs_pmu(&list->items[i]);
	}
	return needs_pmu || pmu == 0;
}

static bool group_belongs(const struct placing *placing, size_t first)
{
	return belongs(placing->request, placing->list - placing->request->lists, first);
}

static int refuse(const struct host_request *request, const struct event *event, size_t pmu,
		  struct error *error)
{
	const struct host *host = request->host;

	if (event->refusal && host->nr_pmus > 1)
		return error_set(error, "on %s, %s; write PMU/EVENT/ to use one type of core",
				 host->pmus[pmu].names.name, event->refusal);
	if (event->refusal)
		return error_set(error, "%s", event->refusal);
	return error_set_kind(
		error, ERROR_NO_PMU,
		"'%s' needs a PMU, and this %s; use --pmu model, or a software event such as cpu-clock. "
		"'skidless doctor' says what would unlock more",
		event->name,
		host->is_virtual ? "virtual machine has none" : "machine's kernel has found none");
}

static int check_group(const struct host_request *request, size_t first, struct error *error)
{
	bool has_place = false;

	for (size_t pmu = 0; pmu < MAX(request->host->nr_pmus, 1); pmu++) {
		const struct event_list *list = &request->lists[pmu];

		if (!belongs(request, pmu, first))
			continue;
		has_place = true;
		for (size_t i = first; i < events_group_end(list, first); i++)
			if (list->items[i].refusal ||
			    (!request->host->nr_pmus && event_needs_pmu(&list->items[i])))
				return refuse(request, &list->items[i], pmu, error);
	}
	if (has_place)
		return 0;
	if (events_group_end(request->lists, first) > first + 1)
		return error_set(error,
				 "the group of '%s' does not keep to one PMU of this machine",
				 request->lists->items[first].name);
	return error_set(error, "%s", request->lists->items[first].refusal);
}

static const struct real_event *real_event(const struct host_pmu *pmu, const char *name)
{
	for (size_t i = 0; i < pmu->names.events.count; i++)
		if (!strcmp(pmu->names.events.items[i].name, name))
			return &pmu->names.events.items[i];
	return NULL;
}

/* Some cores give the source of a load only with that event before it in its group. */
static void add_companion(struct host_setup *setup, const struct host_event *load)
{
	const struct host_pmu *pmu = load->pmu;
	const struct real_event *loads = real_event(pmu, "mem-loads"),
				*aux = real_event(pmu, LOADS_AUX);

	if (!loads || !aux || (pmu->names.cpu && !pmu->names.cpu->loads_need_aux) ||
	    !(load->attr.sample_type & PERF_SAMPLE_DATA_SRC) || load->attr.type != pmu->type ||
	    (load->attr.config & EVENT_CODE_MASK) != loads->config)
		return;
	for (size_t i = load->leader; i < setup->events.count; i++)
		if (setup->events.items[i].attr.config == aux->config)
			return;
	VECTOR_PUSH(&setup->events,
		    (struct host_event){ attrs_companion(&load->attr, pmu->type, aux->config),
					 load->event, HOST_OUR_EVENT, pmu, load->leader });
}

static int add_event(const struct placing *placing, size_t index, size_t leader)
{
	const struct event *event = &placing->list->items[index];
	struct host_event opened = { .event = event,
				     .index = index,
				     .leader = leader,
				     .pmu = event_needs_pmu(event) ? placing->pmu : NULL };

	if (attrs_fill(&opened, placing->request, placing->list, placing->error))
		return -1;
	if (opened.pmu)
		add_companion(placing->setup, &opened);
	VECTOR_PUSH(&placing->setup->events, opened);
	return 0;
}

static int add_as_typed(const struct placing *placing, size_t first)
{
	size_t leader = placing->setup->events.count;

	for (size_t i = first; i < events_group_end(placing->list, first); i++)
		if (add_event(placing, i, leader))
			return -1;
	return 0;
}

static bool is_plannable(const struct placing *placing, size_t first)
{
	for (size_t i = first; i < events_group_end(placing->list, first); i++)
		if (placing->list->items[i].lacks_spec)
			return false;
	return placing->pmu && placing->pmu->names.cpu && group_belongs(placing, first);
}

/* Shallow copies of the events that the planner knows, and where each is in the whole list. */
struct pmu_selection {
	struct event_list list;
	VECTOR(size_t) indices;
};

static void select_plannable(struct pmu_selection *selection, const struct placing *placing)
{
	const struct event_list *list = placing->list;

	for (size_t first = 0; first < list->count; first = events_group_end(list, first)) {
		unsigned leader = selection->list.count;

		for (size_t i = first;
		     i < events_group_end(list, first) && is_plannable(placing, first); i++) {
			struct event copy = list->items[i];

			copy.leader = leader;
			copy.spec.precise = placing->request->sampling ? copy.spec.precise : 0;
			VECTOR_PUSH(&selection->list, copy);
			VECTOR_PUSH(&selection->indices, i);
		}
	}
}

static int add_packed(const struct placing *placing, const struct plan *plan,
		      const struct pmu_selection *selection)
{
	for (const struct plan_group *group = plan->groups.items;
	     group < plan->groups.items + plan->groups.count; group++) {
		size_t leader = placing->setup->events.count;

		for (unsigned i = 0; i < group->count; i++) {
			size_t place = group->places[i].event - selection->list.items;

			if (add_event(placing, selection->indices.items[place], leader))
				return -1;
		}
	}
	return 0;
}

/*
 * Counts are packed into the fewest groups, so that as many as can be are taken over the same
 * time. A sampled group means something to readers, and stays as it was typed.
 */
static int place(const struct placing *placing)
{
	const struct host *host = placing->request->host;
	const struct event_list *list = placing->list;
	struct pmu_selection selection = { 0 };
	bool packs = !placing->request->sampling && !placing->request->keeps_groups;
	struct plan plan = { 0 };
	int failed = 0;

	select_plannable(&selection, placing);
	if (placing->pmu && selection.list.count)
		plan_make(&plan, &selection.list,
			  &(struct plan_options){ placing->pmu->names.cpu, host->smt,
						  host->watchdog, packs });
	/* The kernel has the last word, as it knows this very machine. */
	if (plan.rejected.count && !placing->setup->advice)
		placing->setup->advice = memory_copy_string(plan.rejected.items[0].text);
	packs &= selection.list.count && !plan.rejected.count;
	placing->setup->is_packed |= packs;
	if (packs)
		failed = add_packed(placing, &plan, &selection);
	for (size_t first = 0; !failed && first < list->count;
	     first = events_group_end(list, first))
		if (group_belongs(placing, first) && !(packs && is_plannable(placing, first)))
			failed = add_as_typed(placing, first);
	plan_free(&plan);
	free(selection.list.items);
	free(selection.indices.items);
	return failed;
}

static struct host_event *first_event(const struct host_setup *setup)
{
	assert(setup->events.items);
	return setup->events.items;
}

static struct perf_event_attr *add_dummy(struct host_setup *setup)
{
	const struct host_event *first = first_event(setup);
	struct host_event dummy = {
		.attr = attrs_companion(&first->attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY),
		.event = first->event,
		.index = HOST_OUR_EVENT,
		.leader = setup->events.count,
	};

	dummy.attr.exclude_user = 0;
	attrs_exclude_kernel(&dummy.attr); /* which needs the least permission */
	VECTOR_PUSH(&setup->events, dummy);
	return &setup->events.items[dummy.leader].attr;
}

/* An event reports mappings only while it is enabled, and only on its own type of core. */
static void add_tracking(struct host_setup *setup, const struct host_request *request)
{
	bool first_will_do = !request->starts_late && request->host->nr_pmus < 2;

	attrs_track(first_will_do ? &first_event(setup)->attr : add_dummy(setup));
}

bool host_setup_is_partial(const struct host_setup *setup, size_t index)
{
	size_t nr_pmus = 0;

	for (size_t i = 0; i < setup->events.count; i++)
		nr_pmus += setup->events.items[i].index == index && setup->events.items[i].pmu;
	return nr_pmus && nr_pmus < setup->host->nr_pmus;
}

/* An event's time_enabled can omit children in which it never ran, so a dummy measures it. */
static void add_timekeeper(struct host_setup *setup, size_t nr_events)
{
	for (size_t i = 0; i < nr_events; i++) {
		if (host_setup_is_partial(setup, i)) {
			add_dummy(setup);
			return;
		}
	}
}

/* A group runs when its leader is enabled. */
static void mark_leaders(struct host_setup *setup, const struct host_request *request)
{
	for (size_t i = 0; i < setup->events.count; i++) {
		struct host_event *opened = &setup->events.items[i];
		bool is_dummy = opened->index == HOST_OUR_EVENT && !opened->pmu;

		if (opened->leader != i)
			continue;
		opened->attr.disabled = !(is_dummy && request->starts_late);
		opened->attr.enable_on_exec = !request->starts_late;
		opened->attr.pinned = !is_dummy && opened->event->pinned;
		opened->attr.exclusive = !is_dummy && opened->event->exclusive;
	}
}

int host_setup_make(struct host_setup *setup, const struct host_request *request,
		    struct error *error)
{
	const struct host *host = request->host;
	int failed = 0;

	*setup = (struct host_setup){ .host = host };
	for (size_t first = 0; !failed && first < request->lists->count;
	     first = events_group_end(request->lists, first))
		failed = check_group(request, first, error);
	for (size_t i = 0; !failed && i < MAX(host->nr_pmus, 1); i++)
		failed = place(&(struct placing){ setup, request, &request->lists[i],
						  host->nr_pmus ? &host->pmus[i] : NULL, error });
	if (failed)
		return failed;
	if (request->sampling)
		add_tracking(setup, request);
	else
		add_timekeeper(setup, request->lists->count);
	mark_leaders(setup, request);
	return 0;
}

void host_setup_free(struct host_setup *setup)
{
	free(setup->events.items);
	free(setup->advice);
	*setup = (struct host_setup){ 0 };
}
