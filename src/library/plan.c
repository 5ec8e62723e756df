/* Parsing and planning events. */
#include "plan/plan.h"

#include <stdlib.h>

#include "library/arguments.h"
#include "library/call.h"
#include "library/message.h"
#include "measure/request/names.h"

#define ALL_FLAGS (SKIDLESS_PLAN_NO_SMT | SKIDLESS_PLAN_WATCHDOG | SKIDLESS_PLAN_PACK)

struct skidless_plan {
	size_t nr_groups, nr_events;
	struct skidless_event events[];
};

struct plan_arguments {
	const char *events;
	struct skidless_plan_options options;
	const struct cpu *cpu;
};

static size_t offset_of_event(const struct event_list *events, const struct event *event)
{
	return sizeof(struct skidless_plan) +
	       (event - events->items) * sizeof(struct skidless_event);
}

static void add_group(struct message *message, const struct event_list *events,
		      const struct plan *plan, size_t index)
{
	const struct plan_group *group = &plan->groups.items[index];

	for (unsigned i = 0; i < group->count; i++) {
		const struct plan_place *place = &group->places[i];
		const struct event *event = place->event;
		size_t at = offset_of_event(events, event);

		*(struct skidless_event *)message_at(message, at) = (struct skidless_event){
			.config = place->config,
			.config1 = event->spec.config1,
			.period = event->period,
			.precise = event->spec.precise,
			.user = event->user,
			.kernel = event->kernel,
			.group = index,
			.position = i,
			.share = group->share,
			.msr = place->msr,
		};
		message_link_text(message, at + offsetof(struct skidless_event, wait),
				  group->reason);
		message_link_text(message, at + offsetof(struct skidless_event, counter),
				  plan_counter_name(place->counter).text);
	}
}

static void send_plan(FILE *caller, const struct event_list *events, const struct plan *plan)
{
	const struct skidless_plan head = { plan->groups.count, events->count };
	struct message message = { 0 };

	message_add(&message, &head, sizeof(head));
	message_add(&message, NULL, events->count * sizeof(struct skidless_event));
	for (size_t i = 0; i < events->count; i++)
		message_link_text(&message,
				  offset_of_event(events, &events->items[i]) +
					  offsetof(struct skidless_event, name),
				  events->items[i].name);
	for (size_t i = 0; i < plan->groups.count; i++)
		add_group(&message, events, plan, i);
	for (size_t i = 0; i < plan->rejected.count; i++)
		message_link_text(&message,
				  offset_of_event(events, plan->rejected.items[i].event) +
					  offsetof(struct skidless_event, rejection),
				  plan->rejected.items[i].text);
	message_send(&message, MESSAGE_ANSWER, caller);
	message_free(&message);
}

static int plan_job(const void *user, FILE *caller, struct skidless_error *error)
{
	const struct plan_arguments *request = user;
	const struct plan_options options = {
		.cpu = request->cpu,
		.smt = !(request->options.flags & SKIDLESS_PLAN_NO_SMT),
		.watchdog = request->options.flags & SKIDLESS_PLAN_WATCHDOG,
		.pack = request->options.flags & SKIDLESS_PLAN_PACK,
	};
	struct event_list events = { 0 };
	struct catalogue *catalogue;
	struct error cause;
	struct plan plan;

	catalogue = catalogue_open(options.cpu, options.smt,
				   names_event_lists(request->options.event_lists), &cause);
	if (!catalogue || events_parse(&events, catalogue, request->events, &cause))
		return worker_report(error, &cause);
	plan_make(&plan, &events, &options);
	send_plan(caller, &events, &plan);
	return 0;
}

struct skidless_plan *skidless_plan_events(const char *events,
					   const struct skidless_plan_options *options,
					   struct skidless_error *error)
{
	struct plan_arguments request = { .events = events ?: "" };

	if (arguments_copy(&request.options, sizeof(request.options), options, error) ||
	    arguments_check_flags(request.options.flags, ALL_FLAGS, error))
		return NULL;
	request.cpu = arguments_cpu(request.options.model, error);
	if (!request.cpu)
		return NULL;
	return call_run(&(struct worker_call){ .job = plan_job, .request = &request }, error);
}

const struct skidless_event *skidless_plan_event(const struct skidless_plan *plan, size_t index)
{
	return index < plan->nr_events ? &plan->events[index] : NULL;
}

size_t skidless_plan_groups(const struct skidless_plan *plan)
{
	return plan->nr_groups;
}

void skidless_plan_free(struct skidless_plan *plan)
{
	free(plan);
}
