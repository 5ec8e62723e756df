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
#include "driver/stats.h"

enum driver_status {
	DRIVER_OK,
	DRIVER_UNKNOWN_CPU,
	DRIVER_NO_PMU,		 /* no counters, or none that take full-width writes */
	DRIVER_BAD_CONFIG,	 /* bits besides the event and the unit mask */
	DRIVER_PERIOD_TOO_LONG,	 /* see driver_max_period() */
	DRIVER_PERIOD_TOO_SHORT, /* for PRECISE_DISTRIBUTION */
	DRIVER_NEEDS_PERIOD,	 /* only samples can be precise or have branch stacks */
	DRIVER_BAD_PRECISION,	 /* no counter offers that level for this event */
	DRIVER_NO_PEBS,		 /* in the hardware, or the driver was given no memory */
	DRIVER_NO_LBR,
	DRIVER_UNSUPPORTED_FILTER, /* a bit outside enum branch_filter */
	DRIVER_FILTER_WITHOUT_CLASS,
	DRIVER_FILTER_CONFLICT, /* an earlier event needs the LBR set otherwise */
	DRIVER_NO_COUNTER,	/* it does not fit beside the earlier events */
};

/* These have the values of perf's branch_sample_type. */
enum branch_filter {
	BRANCH_USER = 1 << 0,
	BRANCH_ANY = 1 << 3,
	BRANCH_ANY_CALL = 1 << 4,
	BRANCH_ANY_RETURN = 1 << 5,
	BRANCH_INDIRECT_CALL = 1 << 6,
	BRANCH_CONDITIONAL = 1 << 10,
	BRANCH_INDIRECT_JUMP = 1 << 12,
	BRANCH_CALL = 1 << 13,
	BRANCH_NO_FLAGS = 1 << 14,
	BRANCH_NO_CYCLES = 1 << 15,
	BRANCH_SAVE_TYPE = 1 << 16, /* the architectural LBR gives the type in any case */
};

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
	uint16_t code;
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
	uint64_t allowed[MAX_COUNTERS]; /* the counters that each event may use */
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
/* The classes (enum lbr_class) that the LBR records for @filter; 0 if it names none. */
unsigned driver_lbr_classes(uint64_t filter);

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
