#include "measure/usage.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "host/descriptors.h"
#include "measure/backends/perf_event/hardware.h"
#include "measure/native.h"

static uint64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

/* Returns false for an event that it does not have. */
static bool read_usage(const struct rusage *usage, const struct event *event, uint64_t *value)
{
	uint64_t config = event->known_as.config;

	if (kernel_event_is_clock(&event->known_as))
		*value = nanoseconds(usage->ru_utime) + nanoseconds(usage->ru_stime);
	else if (config == PERF_COUNT_SW_PAGE_FAULTS)
		*value = usage->ru_minflt + usage->ru_majflt;
	else if (config == PERF_COUNT_SW_PAGE_FAULTS_MIN)
		*value = usage->ru_minflt;
	else if (config == PERF_COUNT_SW_PAGE_FAULTS_MAJ)
		*value = usage->ru_majflt;
	else if (config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		*value = usage->ru_nvcsw + usage->ru_nivcsw;
	else
		return false;
	return true;
}

/* getrusage() lacks them, so the kernel counts them in each child of ours, from its exec on. */
struct migrations {
	struct hardware *hardware; /* NULL unless they are wanted */
	struct host_descriptors descriptors;
};

static bool is_migrations(const struct event *event)
{
	return event->known_as.type == PERF_TYPE_SOFTWARE &&
	       event->known_as.config == PERF_COUNT_SW_CPU_MIGRATIONS;
}

/* Returns 0 or -1. Either way @migrations needs close_migrations(). */
static int open_migrations(struct migrations *migrations, const struct event_list *events,
			   struct error *error)
{
	const struct event *event = events->items, *end = event + events->count;
	struct hardware *hardware;

	while (event < end && !is_migrations(event))
		event++;
	*migrations = (struct migrations){ 0 };
	if (event == end)
		return 0;
	migrations->hardware = hardware = hardware_new("", NULL, error);
	if (!hardware || hardware_add_events(hardware, event->name, error) ||
	    hardware_prepare_stat(hardware, &(struct stat_options){ 0 }, error))
		return -1;
	return host_open(&migrations->descriptors, &hardware->setup, 0, HOST_ANY_CPU, error);
}

static void close_migrations(struct migrations *migrations)
{
	host_close(&migrations->descriptors);
	hardware_free(migrations->hardware);
}

static const char *obstacle(const struct stat_options *options, const struct event *event)
{
	uint64_t value;

	if (!is_migrations(event) && !read_usage(&(struct rusage){ 0 }, event, &value))
		return "beside its own events";
	if (!event->user)
		return "in the kernel alone";
	if (options->per_thread)
		return "for each thread";
	if (options->regions)
		return "within regions";
	return NULL;
}

int usage_check(const struct stat_options *options, struct error *error)
{
	const struct event_list *events = options->events;
	struct migrations migrations;
	bool runs_engine = false;
	int failed;

	for (size_t i = 0; i < events->count; i++) {
		const struct event *event = &events->items[i];
		const char *how = event_needs_pmu(event) ? NULL : obstacle(options, event);

		if (how)
			return error_set(
				error,
				"the model cannot count '%s' %s; --pmu hardware can, and needs no PMU for that event",
				event->name, how);
		runs_engine |= event_needs_pmu(event);
	}
	if (options->isa && !runs_engine)
		return error_set(error, "--isa needs an event of the model; add instructions");
	failed = open_migrations(&migrations, events, error);
	close_migrations(&migrations);
	return failed;
}

/* Shallow copies. A group that loses its leader gets the next member for one. */
static void select_modelled(struct event_list *modelled, const struct event_list *events)
{
	size_t group = SIZE_MAX, leader = 0;

	for (size_t i = 0; i < events->count; i++) {
		struct event copy = events->items[i];

		if (!event_needs_pmu(&copy))
			continue;
		if (copy.leader != group)
			leader = modelled->count;
		group = copy.leader;
		copy.leader = leader;
		VECTOR_PUSH(modelled, copy);
	}
}

static int run_natively(const struct stat_options *options, struct stat_result *result,
			struct error *error)
{
	struct native native;

	*result = (struct stat_result){ 0 };
	if (native_prepare(&native, options->argv, error))
		return -1;
	native_start(&native);
	return native_finish(&native, &result->engine, error);
}

/* Moves the model's counts to their places in the whole list, and fills the gaps. */
static void merge(struct stat_result *result, const struct event_list *events, size_t nr_modelled,
		  const struct rusage *before, const struct migrations *migrations)
{
	bool has_overhead = nr_modelled;
	struct rusage after;

	getrusage(RUSAGE_CHILDREN, &after);
	for (size_t i = events->count; i--;) {
		uint64_t old = 0, new = 0;

		if (event_needs_pmu(&events->items[i])) {
			result->totals[i] = result->totals[--nr_modelled];
			continue;
		}
		read_usage(before, &events->items[i], &old);
		read_usage(&after, &events->items[i], &new);
		if (is_migrations(&events->items[i]))
			new = host_read_event(migrations->descriptors.items,
					      &migrations->hardware->setup)
				      .count;
		result->totals[i] =
			(struct stat_count){ new - old, 1, 1, .has_overhead = has_overhead };
	}
}

int usage_stat(const struct stat_options *options, struct stat_result *result, struct error *error)
{
	struct stat_options rest = *options;
	struct event_list modelled = { 0 };
	struct migrations migrations;
	struct rusage before;
	int failed;

	select_modelled(&modelled, options->events);
	rest.events = &modelled;
	getrusage(RUSAGE_CHILDREN, &before);
	failed = open_migrations(&migrations, options->events, error)
			 ?: (modelled.count ? run_stat : run_natively)(&rest, result, error);
	if (!failed)
		merge(result, options->events, modelled.count, &before, &migrations);
	close_migrations(&migrations);
	free(modelled.items);
	return failed;
}
