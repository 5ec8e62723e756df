#include "measure/measure.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "measure/backends/perf_event/hardware.h"
#include "measure/usage.h"

int measure_read_pmu(enum pmu *pmu, const char *option, const char *text, struct error *error)
{
	static const char *const names[] = {
		[PMU_AUTO] = "auto", [PMU_HARDWARE] = "hardware", [PMU_MODEL] = "model"
	};

	if (!text) {
		option = PMU_VARIABLE;
		text = getenv(PMU_VARIABLE);
		text = text && *text ? text : names[PMU_AUTO];
	}
	for (*pmu = 0; *pmu < ARRAY_SIZE(names); ++*pmu)
		if (word_is(word_of(text), names[*pmu]))
			return 0;
	return error_set(error, "%s takes auto, hardware or model, not '%s'", option, text);
}

/* A message has the next step after a semicolon. */
static int cause_length(const struct error *error)
{
	return (int)strcspn(error->message, ";");
}

static int fail_both(const struct error *model, const struct error *hardware, int hardware_failure,
		     struct error *error)
{
	if (hardware_failure == HOST_NO_PMU || !strcmp(model->message, hardware->message))
		*error = *model;
	else /* advice to use the other is of no use now */
		error_set(error, "%.*s; and on the hardware, %s",
			  strstr(model->message, "--pmu") ? cause_length(model) : INT_MAX,
			  model->message, hardware->message);
	return -1;
}

int measure_choose(struct pmu_choice *choice, enum pmu wish, enum pmu first,
		   int (*prepare)(void *user, enum pmu pmu, struct error *error), void *user,
		   struct error *error)
{
	struct error errors[PMU_MODEL + 1];
	int failures[PMU_MODEL + 1] = { 0 };

	*choice = (struct pmu_choice){ .pmu = wish };
	if (wish != PMU_AUTO)
		return prepare(user, wish, error) ? -1 : 0;
	choice->pmu = first;
	failures[first] = prepare(user, first, &errors[first]);
	if (!failures[first])
		return 0;
	choice->pmu = first == PMU_MODEL ? PMU_HARDWARE : PMU_MODEL;
	failures[choice->pmu] = prepare(user, choice->pmu, &errors[choice->pmu]);
	if (failures[choice->pmu])
		return fail_both(&errors[PMU_MODEL], &errors[PMU_HARDWARE], failures[PMU_HARDWARE],
				 error);
	if (failures[first] == HOST_NO_PMU)
		snprintf(choice->reason, sizeof(choice->reason), "this machine has no PMU");
	else
		snprintf(choice->reason, sizeof(choice->reason), "%.*s",
			 cause_length(&errors[first]), errors[first].message);
	return 0;
}

enum pmu measure_first_for_counts(const struct event_list *events)
{
	for (size_t i = 0; i < events->count; i++)
		if (event_needs_pmu(&events->items[i]))
			return PMU_MODEL;
	return events->count ? PMU_HARDWARE : PMU_MODEL;
}

int measure_prepare_stat(const struct stat_options *options, struct error *error)
{
	if (options->hardware)
		return hardware_prepare_stat(options->hardware, options, error);
	return events_check_modelled(options->events, options->cpu, error)
		       ?: usage_check(options, error);
}

int measure_prepare_record(const struct record_options *options, struct error *error)
{
	if (options->hardware)
		return hardware_prepare_record(options->hardware, options, error);
	if (run_check_event_count(options->events, error))
		return -1;
	if (options->frame_pointers)
		return error_set(
			error,
			"the model does not follow frame pointers; use --call-graph lbr, which needs none");
	for (size_t i = 0; i < options->events->count; i++)
		if (!event_needs_pmu(&options->events->items[i]))
			return error_set(
				error,
				"the model cannot sample '%s'; --pmu hardware can, and needs no PMU for it",
				options->events->items[i].name);
	return events_check_modelled(options->events, options->cpu, error);
}

int measure_stat(const struct stat_options *options, struct stat_result *result,
		 struct error *error)
{
	return (options->hardware ? hardware_stat : usage_stat)(options, result, error);
}

int measure_record(const struct record_options *options, struct record_result *result,
		   struct error *error)
{
	return (options->hardware ? hardware_record : run_record)(options, result, error);
}
