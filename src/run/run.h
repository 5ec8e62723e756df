/* One measurement: joins the engine, the model, the driver and the perf.data writer. */
#ifndef SKIDLESS_RUN_RUN_H
#define SKIDLESS_RUN_RUN_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "driver/stats.h"
#include "engine/engine.h"
#include "events/events.h"

#define RUN_MAX_EVENTS 64 /* in one measurement */

/* What to count, as events_parse() takes it, when the user names nothing: the exact events. */
#define RUN_STAT_DEFAULT_EVENTS                                                                      \
	"instructions,branches,taken-branches,conditional-branches,indirect-branches,calls,returns," \
	"loads,stores"

struct stat_options {
	char *const *argv;
	const struct cpu *cpu;
	const struct event_list *events; /* at least one */
	bool per_thread;
};

struct stat_thread {
	struct engine_task task; /* with the last name that it had */
	uint64_t *counts;	 /* by index in the event list */
};

struct stat_result {
	struct engine_result engine;
	uint64_t totals[RUN_MAX_EVENTS];    /* by index in the event list; never scaled */
	VECTOR(struct stat_thread) threads; /* in order of creation; empty unless per_thread */
};

/* Returns 0, after which @result needs stat_result_free(), or -1 if the program did not run. */
int run_stat(const struct stat_options *options, struct stat_result *result, struct error *error);
void stat_result_free(struct stat_result *result);

/* What to sample, as events_parse() takes it, when the user names nothing. */
const char *run_record_default_event(uint64_t branch_filter);

struct record_progress {
	uint64_t samples; /* in the file; falls when they are thinned */
	uint64_t bytes;
};

struct record_options {
	char *const *argv;
	const struct cpu *cpu;
	const struct event_list *events; /* at least one */
	uint64_t period;		 /* events per sample; 0 to let the run choose */
	uint64_t branch_filter;		 /* from events_parse_filter(); 0 for no branch stacks */
	unsigned delay_ms;
	const char *output;
	char *const *command_line; /* our own argv, for the file's header */

	/* Optional; called about ten times a second. */
	void (*progress)(void *user, const struct record_progress *progress);
	void *user;
};

struct record_result {
	struct engine_result engine;
	bool ran; /* the program was started, so that @engine is valid even after a failure */
	uint64_t samples, bytes;	  /* of the finished file */
	uint64_t periods[RUN_MAX_EVENTS]; /* by index in the event list: the mean period in the file
					   */
	struct driver_stats driver;	  /* summed over threads */
};

/*
 * Checks the events and the output, runs the program and completes the file. Returns 0 or -1.
 * If writing fails the program runs on natively and is waited for, and that error is returned.
 */
int run_record(const struct record_options *options, struct record_result *result,
	       struct error *error);

#endif
