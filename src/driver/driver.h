/*
 * The driver: what an operating system does with one core PMU. It counts user mode. Freestanding:
 * it reaches the hardware through hooks, and all its memory is the caller's.
 *
 * Call driver_init(), driver_add() for each event, then driver_start(). Calls on one driver must
 * not overlap, so keep the PMI masked during the others.
 */
#ifndef SKIDLESS_DRIVER_DRIVER_H
#define SKIDLESS_DRIVER_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "arch/cpuid.h"
#include "arch/pebs.h"
#include "driver/schedule.h"
#include "driver/stats.h"

struct driver_request {
	uint64_t config;	/* umask << 8 | event */
	uint64_t period;	/* events per sample; 0 only counts */
	uint64_t first_period;	/* events up to the first sample; 0 for @period */
	unsigned precise;	/* perf's precise_ip: 0 samples by interrupt, more by PEBS */
	uint64_t branch_filter; /* 0 for no branch stacks */
};

struct driver_branch {
	uint64_t from, to;
	uint16_t cycles;	      /* since the entry before; 0 if not known */
	uint8_t type;		      /* enum lbr_type */
	bool predicted, mispredicted; /* neither if not known */
};

struct driver_sample {
	unsigned event; /* events are numbered as they were added, from 0 */
	unsigned nr_branches;
	uint64_t ip;
	uint64_t tsc;
	uint64_t period;			      /* the one that led to this sample */
	struct driver_branch branches[LBR_MAX_DEPTH]; /* newest first */
};

struct driver_hooks {
	uint64_t (*read_msr)(void *user, uint32_t msr);
	void (*write_msr)(void *user, uint32_t msr, uint64_t value);
	union cpuid (*cpuid)(void *user, uint32_t leaf);
	/* Takes each sample, oldest first. It must not call the driver. */
	void (*sample)(void *user, const struct driver_sample *sample);
};

/* What PEBS writes to. It need not be zeroed, and its pages are touched only as records come. */
struct driver_memory {
	struct ds_area ds;
	uint64_t records[(64 << 10) / sizeof(uint64_t)];
};

struct driver_event {
	uint64_t code;
	uint8_t counter;
	bool samples, precise;
	uint64_t branch_filter;
	uint64_t period;   /* for the next time that the counter is loaded */
	uint64_t armed;	   /* the period that the counter is working through */
	uint64_t finished; /* events before that period */
};

/* Laid open so that a caller can embed it. Only @stats is for the caller to read. */
struct driver {
	struct driver_stats stats;

	const struct driver_hooks *hooks;
	void *user;
	struct driver_memory *memory;

	const struct cpu *cpu;
	uint64_t counters; /* the set that exists */
	unsigned counter_bits;
	bool has_pebs;
	unsigned lbr_depth; /* 0 if there is no LBR */
	bool lbr_has_mispredict;

	struct driver_event events[MAX_COUNTERS];
	struct demand demands[MAX_COUNTERS];
	struct schedule schedule;
	unsigned nr_events;
	unsigned lbr_classes; /* 0 if no event has branch stacks */

	uint64_t enabled, pebs_enabled; /* sets of counters; empty while stopped */
	union pebs_data_config pebs_groups;
};

/* Finds out what the PMU can do. @memory may be NULL if no event is to be precise. */
enum driver_status driver_init(struct driver *driver, const struct driver_hooks *hooks, void *user,
			       struct driver_memory *memory);
/* Checks an event and finds it a counter, moving others if need be. A refusal changes nothing. */
enum driver_status driver_add(struct driver *driver, const struct driver_request *request);
uint64_t driver_max_period(const struct driver *driver);

void driver_start(struct driver *driver);
/* Delivers the samples that are left and turns the PMU off, for good. Counts stay readable. */
void driver_stop(struct driver *driver);

/* Handles a performance monitoring interrupt, which came at the instruction at @ip. */
void driver_handle_pmi(struct driver *driver, uint64_t ip);
/* Delivers the samples in the PEBS buffer now. This does not put off the next interrupt. */
void driver_flush(struct driver *driver);
/* The event's count so far. Flushes. */
uint64_t driver_read(struct driver *driver, unsigned event);

/* How many samples of a started @event each interrupt brings, if it is the only one. */
unsigned driver_samples_per_pmi(const struct driver *driver, unsigned event);
/*
 * Lets the period in progress finish, and uses @period after it. Call it straight after an
 * interrupt or a flush, with a period that driver_add() would accept.
 */
void driver_set_period(struct driver *driver, unsigned event, uint64_t period);

#endif
