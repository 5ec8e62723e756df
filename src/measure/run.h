/*
 * One measurement on the model: joins the engine, the model, the driver and the perf.data writer.
 * run/measure.h takes the same options to the hardware too.
 */
#ifndef SKIDLESS_MEASURE_RUN_H
#define SKIDLESS_MEASURE_RUN_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "driver/stats.h"
#include "engine/engine.h"
#include "events/events.h"

#define RUN_MAX_EVENTS	  64 /* in one measurement */
#define RUN_MAX_FREQUENCY 1000000

static inline int run_check_event_count(const struct event_list *events, struct error *error)
{
	if (events->count > RUN_MAX_EVENTS)
		return error_set(error, "there are more than %d events", RUN_MAX_EVENTS);
	return 0;
}

/* A view of the drivers of a run. Both callbacks are optional. */
struct run_taps {
	struct driver_stats stats; /* summed over the threads that have ended */
	void (*accessed)(void *user, bool is_write, uint32_t msr, uint64_t value);
	void (*drained)(void *user, const void *bytes, size_t size);
	void *user;
};

struct hardware;

struct stat_options {
	struct hardware *hardware; /* NULL for the model; otherwise @events is its first list */
	char *const *argv;
	const struct isa *isa; /* as in struct engine_config */
	const struct cpu *cpu;
	const struct memory_geometry *geometry;
	const struct event_list *events; /* at least one */
	struct run_taps *taps;
	bool regions; /* likewise */
	bool per_thread;
	bool multiplex; /* groups take turns on one PMU, where each would have had room on several
			 */
};

/* Times are those in which a thread ran; on the model, modelled ones. */
struct stat_count {
	uint64_t count; /* scaled up to the whole of @enabled */
	uint64_t enabled, running;
	bool is_partial;   /* it is for one type of core, and so has not been scaled */
	bool has_overhead; /* a software event of a program that ran in the engine */
};

static inline struct stat_count stat_count_scaled(struct stat_count raw)
{
	if (raw.running && raw.running != raw.enabled)
		raw.count = (unsigned __int128)raw.count * raw.enabled / raw.running;
	return raw;
}

struct stat_thread {
	struct engine_task task;   /* with the last name that it had */
	struct stat_count *counts; /* by index in the event list */
};

struct stat_result {
	struct engine_result engine;
	bool used_geometry;
	struct stat_count totals[RUN_MAX_EVENTS]; /* by index in the event list */
	VECTOR(struct stat_thread) threads; /* in order of creation; empty unless per_thread */
};

/* Returns 0, after which @result needs stat_result_free(), or -1 if the program did not run. */
int run_stat(const struct stat_options *options, struct stat_result *result, struct error *error);
void stat_result_free(struct stat_result *result);
/* Of a @count of event number @index, from runs in which @fallbacks ran natively. */
enum number_kind stat_kind(const struct stat_options *options, size_t index,
			   struct stat_count count, const struct engine_fallbacks *fallbacks);

struct event_text {
	char text[EVENT_NAME_SIZE];
};

/* What to sample, as events_parse() takes it, when the user names nothing. */
struct event_text run_record_default_event(const struct cpu *cpu, uint64_t branch_filter);

/* All of perf's but ds, es, fs and gs. */
#define RUN_GENERAL_REGISTERS 0xff0fffULL
#define RUN_XMM_REGISTERS     (~0ULL << 32)

struct record_progress {
	uint64_t samples; /* in the file; falls when they are thinned */
	uint64_t bytes;
};

struct record_result;

struct record_options {
	struct hardware *hardware; /* as in struct stat_options */
	char *const *argv;
	pid_t pid; /* these five as in struct engine_config */
	double overhead;
	uint64_t duration;
	const struct isa *isa;
	bool regions;
	const struct cpu *cpu;
	const struct memory_geometry *geometry;
	const struct event_list *events; /* at least one */
	uint64_t period;		 /* events per sample, or */
	uint64_t frequency;	/* samples per modelled second; with neither, the run chooses */
	uint64_t branch_filter; /* from events_parse_filter(); 0 for no branch stacks */
	uint64_t registers;	/* perf's sample_regs_intr, within the two masks above */
	bool addresses; /* and with them data sources, heap blocks and the mappings of data */
	bool weights;
	bool frame_pointers; /* on the hardware only, as is the next */
	size_t ring_pages;   /* a power of two, or 0 */
	bool dense;	     /* periods that the run chooses start shorter, and grow later */
	struct run_taps *taps;
	unsigned delay_ms;
	bool has_clock; /* times are those of @clock, and not the model's or the kernel's own */
	clockid_t clock;
	const char *output;
	char *const *command_line; /* our own argv, for the file's header */

	/* Optional; called about ten times a second. */
	void (*progress)(void *user, const struct record_progress *progress);
	/* Optional. The file is complete; after a duration, the program may still be running. */
	void (*written)(void *user, const struct record_result *result);
	void *user;
	/* Optional. Whether a signal asked us to stop before the run could hear of it. */
	int (*interrupted)(void);
};

struct sampled_event {
	uint64_t period;    /* the mean in the file; 0 if it has a frequency or only counts */
	uint64_t frequency; /* if the run chose one */
	bool samples;
	uint64_t enabled, running; /* as in struct stat_count */
};

struct record_result {
	struct engine_result engine;
	bool ran; /* the program was started, so that @engine is valid even after a failure */
	uint64_t samples, bytes; /* of the finished file */
	/* On the hardware: records for which a ring had no room, samples that the PMU lost, and
	 * pauses. */
	uint64_t overflowed, dropped, throttles;
	struct sampled_event events[RUN_MAX_EVENTS]; /* by index in the event list */
};

/*
 * Checks the events and the output, runs the program and completes the file. Returns 0 or -1.
 * If writing fails the program runs on natively and is waited for, and that error is returned.
 */
int run_record(const struct record_options *options, struct record_result *result,
	       struct error *error);

#endif
