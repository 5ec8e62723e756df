#include "cli/running/backend.h"

#include "measure/backends/perf_event/hardware.h"

struct attempt {
	struct shared_options *shared;
	int (*complete)(void *request, struct error *error);
	void *request;
};

static int suit_to_model(struct shared_options *shared, struct error *error)
{
	if (run_check_event_count(&shared->events, error))
		return -1;
	events_suit_to_model(&shared->events, shared->catalogue);
	return 0;
}

static int try_hardware(const struct attempt *attempt, struct error *error)
{
	struct shared_options *shared = attempt->shared;

	shared->hardware = hardware_new("", shared->lists, error);
	if (!shared->hardware)
		return -1;
	for (size_t i = 0; i < shared->event_texts.count; i++)
		if (hardware_add_events(shared->hardware, shared->event_texts.items[i], error))
			return -1;
	return attempt->complete(attempt->request, error);
}

static int try(void *user, enum pmu pmu, struct error *error)
{
	const struct attempt *attempt = user;
	struct shared_options *shared = attempt->shared;

	hardware_free(shared->hardware);
	shared->hardware = NULL;
	if (pmu == PMU_HARDWARE)
		return try_hardware(attempt, error);
	return suit_to_model(shared, error) ?: attempt->complete(attempt->request, error);
}

int backend_choose(struct shared_options *shared, enum pmu first,
		   int (*complete)(void *request, struct error *error), void *request,
		   struct error *error)
{
	if (shared->model_option && shared->pmu == PMU_HARDWARE && shared->pmu_text)
		return error_set(error,
				 "--%s is for the model; leave out either that or --pmu hardware",
				 shared->model_option);
	return measure_choose(&shared->choice, shared->model_option ? PMU_MODEL : shared->pmu,
			      first, try, &(struct attempt){ shared, complete, request }, error);
}

const struct event_list *backend_events(const struct shared_options *shared)
{
	return shared->hardware ? shared->hardware->lists : &shared->events;
}

int backend_add_events(struct shared_options *shared, const char *text, struct error *error)
{
	if (shared->hardware)
		return hardware_add_events(shared->hardware, text, error);
	return events_parse(&shared->events, shared->catalogue, text, error)
		       ?: suit_to_model(shared, error);
}

bool backend_can_count(const struct shared_options *shared, const char *name)
{
	struct event_list trial = { 0 };
	struct error absent;
	bool can;

	if (shared->hardware)
		return hardware_can_count(shared->hardware, name);
	can = !events_parse(&trial, shared->catalogue, name, &absent) &&
	      !events_check_modelled(&trial, shared->cpu, &absent);
	events_free(&trial);
	return can;
}
