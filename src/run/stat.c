/* Counting: each thread has as many model PMUs as it takes to hold all the events at once. */
#include <assert.h>
#include <stdlib.h>

#include "run/core.h"
#include "run/run.h"

struct counting {
	const struct stat_options *options;
	struct stat_result *result;
};

struct thread {
	struct counting *counting;
	size_t row;		     /* in the result's threads, if it has them */
	VECTOR(struct core *) cores; /* each has the events that follow those of the one before */
};

static void add_event(struct thread *thread, const struct event *event)
{
	const struct core_config config = { .cpu = thread->counting->options->cpu };
	const struct driver_request request = { .config = event->spec.config };
	size_t count = thread->cores.count;
	enum driver_status status;

	if (count && driver_add(&thread->cores.items[count - 1]->driver, &request) == DRIVER_OK)
		return;
	VECTOR_PUSH(&thread->cores, core_new(&config));
	status = driver_add(&thread->cores.items[count]->driver, &request);
	assert(status == DRIVER_OK);
}

static void *started(void *user, const struct engine_task *task, void *parent)
{
	struct counting *counting = user;
	const struct event_list *events = counting->options->events;
	struct thread *thread = memory_new(1, sizeof(*thread));

	(void)parent;
	thread->counting = counting;
	thread->row = counting->result->threads.count;
	if (counting->options->per_thread)
		VECTOR_PUSH(
			&counting->result->threads,
			(struct stat_thread){ *task, memory_new(events->count, sizeof(uint64_t)) });

	for (size_t i = 0; i < events->count; i++)
		add_event(thread, &events->items[i]);
	for (size_t i = 0; i < thread->cores.count; i++)
		driver_start(&thread->cores.items[i]->driver);
	return thread;
}

static struct stat_thread *row_of(const struct thread *thread)
{
	const struct counting *counting = thread->counting;

	return counting->options->per_thread ? &counting->result->threads.items[thread->row] : NULL;
}

static void named(void *user, const struct engine_task *task, bool exec)
{
	struct stat_thread *row = row_of(user);

	(void)exec;
	if (row)
		row->task = *task;
}

static void ended(void *user)
{
	struct thread *thread = user;
	struct stat_thread *row = row_of(thread);
	size_t event = 0;

	for (size_t i = 0; i < thread->cores.count; i++) {
		struct driver *driver = &thread->cores.items[i]->driver;

		driver_stop(driver);
		for (unsigned j = 0; j < driver->nr_events; j++, event++) {
			uint64_t count = driver_read(driver, j);

			thread->counting->result->totals[event] += count;
			if (row)
				row->counts[event] = count;
		}
		core_free(thread->cores.items[i]);
	}
	free(thread->cores.items);
	free(thread);
}

static void counted(void *user, const struct trace_counts *counts)
{
	const struct thread *thread = user;

	for (size_t i = 0; i < thread->cores.count; i++)
		model_count(thread->cores.items[i]->model, counts);
}

static void executed(void *user, const struct trace_step *steps, size_t count)
{
	const struct thread *thread = user;

	for (size_t i = 0; i < thread->cores.count; i++)
		model_execute(thread->cores.items[i]->model, steps, count);
}

static void skipped(void *user, uint64_t events)
{
	const struct thread *thread = user;

	for (size_t i = 0; i < thread->cores.count; i++)
		model_skip(thread->cores.items[i]->model, 0, events);
}

int run_stat(const struct stat_options *options, struct stat_result *result, struct error *error)
{
	static const struct engine_observer observer = {
		.started = started,
		.named = named,
		.ended = ended,
		.counted = counted,
		.executed = executed,
		.skipped = skipped,
	};
	struct counting counting = { options, result };
	struct engine_config config = {
		.argv = options->argv,
		.mode = ENGINE_COUNT,
		.observer = &observer,
		.user = &counting,
	};

	for (size_t i = 0; i < options->events->count; i++)
		if (options->events->items[i].meaning->source != EVENT_RETIRED)
			config.mode = ENGINE_TRACE;
	*result = (struct stat_result){ 0 };
	return engine_run(&config, &result->engine, error);
}

void stat_result_free(struct stat_result *result)
{
	for (size_t i = 0; i < result->threads.count; i++)
		free(result->threads.items[i].counts);
	free(result->threads.items);
}
