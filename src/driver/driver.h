/*
 * The driver: what an operating system does with one core PMU for one task. It counts user mode.
 * Freestanding: it reaches the hardware through hooks, and all its memory is the caller's.
 *
 * Call driver_init(), driver_open() and driver_enable() for each group, then driver_switch_in().
 * Calls on one driver must not overlap, so keep the PMI masked during the others.
 */
#ifndef SKIDLESS_DRIVER_DRIVER_H
#define SKIDLESS_DRIVER_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/arch_pebs.h"
#include "arch/cpuid.h"
#include "driver/access.h"
#include "driver/rotation.h"
#include "driver/stats.h"

/* What a sample is to have besides its IP, its period and the branches of its filter. */
enum sample_field {
	SAMPLE_TIME = 1 << 0,
	SAMPLE_MEMORY = 1 << 1,
	SAMPLE_REGISTERS = 1 << 2,
	SAMPLE_XMM = 1 << 3,
	SAMPLE_COUNTS = 1 << 4,	 /* of all the events of its group */
	SAMPLE_AT_ONCE = 1 << 5, /* deliver it while the task is still there, as for a stack walk */
};

/* An event with neither a period nor a frequency only counts. */
struct driver_request {
	struct event_spec spec;
	uint64_t period;       /* events per sample */
	uint64_t first_period; /* events up to the first sample; 0 for @period */
	unsigned batch;	       /* unless 0, hooks->next_period() is called after so many samples */
	uint64_t frequency;    /* samples per second, in place of those three */
	unsigned fields;       /* enum sample_field */
};

struct frequency {
	uint64_t interval;	 /* between samples, in TSC ticks */
	unsigned batch;		 /* samples in this one */
	uint64_t began, counted; /* the running time and the count when it began */
	int64_t lag;		 /* how far the samples are behind schedule */
	uint64_t batches;	 /* so far */
};

/* The caller sets @request, and may read @samples, @lost and @finished. */
struct driver_event {
	struct driver_request request;
	uint64_t samples, lost; /* the sum of the periods that it has finished */

	struct driver_group *group;
	const struct demand *demand;
	const struct variant *variant; /* NULL while it is off the PMU */
	uint8_t counter;

	uint64_t period;   /* for the next time that the counter is loaded */
	uint64_t armed;	   /* the period that the counter is working through */
	uint64_t elapsed;  /* of that period, while it is off the PMU */
	uint64_t finished; /* events before that period */
	unsigned batch_left;
	uint64_t sampled_at; /* the running time at the end of its latest period */
	struct frequency frequency;
};

/* The caller sets the first five fields and zeroes the rest. The first event leads. */
struct driver_group {
	struct driver_event *events;
	struct demand *demands; /* room for as many */
	unsigned count;
	bool pinned, exclusive;

	struct group turn;
	bool enabled;
	uint64_t time_enabled, time_running; /* in TSC ticks, up to driver.clock */
};

#define BRANCH_TYPE_UNKNOWN 0xff

struct driver_branch {
	uint64_t from, to;
	uint16_t cycles;	      /* since the entry before; 0 if not known */
	uint8_t type;		      /* enum lbr_type; a legacy LBR does not have it */
	bool predicted, mispredicted; /* neither if not known */
	uint8_t occurrences;	      /* two bits for each logging event, in the group's order */
};

/* Fields that were not asked for are not valid. */
struct driver_sample {
	const struct driver_event *event;
	uint64_t ip;
	bool exact; /* it is the IP of the instruction that caused the event */
	uint64_t tsc;
	uint64_t period; /* the one that led to this sample */
	struct driver_access access;
	const struct pebs_registers *registers;
	const struct pebs_xmm *xmm;
	uint64_t counts[MAX_COUNTERS]; /* in the group's order */
	unsigned nr_branches;
	struct driver_branch branches[LBR_MAX_DEPTH]; /* newest first */
};

/* None may call the driver. */
struct driver_hooks {
	uint64_t (*read_msr)(void *user, uint32_t msr);
	void (*write_msr)(void *user, uint32_t msr, uint64_t value);
	union cpuid (*cpuid)(void *user, uint32_t leaf, uint32_t subleaf);
	/* Takes each sample. Those of one event come oldest first. */
	void (*sample)(void *user, const struct driver_sample *sample);

	/* Optional: the period for the batch that follows the period in progress. */
	uint64_t (*next_period)(void *user, const struct driver_event *event);
	/* Optional: sees the bytes of the PEBS buffer before they are read. */
	void (*drained)(void *user, const void *bytes, size_t size);
	/*
	 * Optional: the instruction that ends at @ip in the task's code, or 0. Without it, IPs from
	 * PEBS_FORMAT_MEMORY are exact only for taken branches.
	 */
	uint64_t (*instruction_before)(void *user, uint64_t ip);
};

#define PEBS_BUFFER_SIZE (64 << 10)

/* What PEBS writes to. It need not be zeroed, and its pages are touched only as records come. */
struct driver_memory {
	_Alignas(ARCH_PEBS_PAGE) uint8_t records[PEBS_BUFFER_SIZE];
	struct ds_area ds;
};

struct driver_config {
	const struct driver_hooks *hooks;
	void *user;
	struct driver_memory *memory; /* NULL if no event is to be precise */
	uint64_t physical_address;    /* of that memory, which is contiguous */
	uint64_t tsc_per_second;
};

/* A copy of a register, so that a write which would change nothing is left out. */
struct shadow {
	uint64_t value;
	bool known;
};

struct shadows {
	struct shadow global_control, fixed_control, selects[MAX_GENERAL], shared[NR_SHARED];
	struct shadow pebs_enable, pebs_buffer, pebs_data_config, pebs_configs[MAX_COUNTERS];
	struct shadow pebs_index; /* less the offset, which the hardware moves */
};

/* Not opaque, so that a caller can embed it. The caller may read only @stats and @cpu. */
struct driver {
	struct driver_stats stats;
	const struct cpu *cpu;
	struct driver_config config;

	unsigned version, counter_bits;
	uint64_t pebs_counters;	       /* the set that can be precise */
	uint64_t distributed_counters; /* those of them that CPUID allows PRECISE_DISTRIBUTION */
	uint64_t pebs_groups;	       /* the bits of union arch_pebs_config that exist */
	unsigned lbr_depth;	       /* 0 if there is no LBR */
	bool lbr_has_mispredict;
	unsigned logging_counters;

	struct rotation rotation;
	bool switched_in;
	uint64_t clock; /* the TSC when the groups' times were last brought up to date */
	struct driver_event *on[MAX_COUNTERS]; /* by counter_slot() */
	uint64_t running, precise;	       /* sets of counters */
	bool may_have_records;		       /* a precise counter has run since the last drain */
	struct shadows shadows;

	uint64_t lbr_filter; /* as it is programmed; 0 while the LBR is off */
	bool keeps_calls;    /* it is, or was when the task left, in call-stack mode */
	unsigned nr_saved_calls;
	struct lbr_entry saved_calls[LBR_MAX_DEPTH];
};

/* Finds out what the PMU can do. */
enum driver_status driver_init(struct driver *driver, const struct driver_config *config);

/*
 * Checks a group, which must then stay where it is. On a refusal, @refused is the first event that
 * cannot join. A group needs no closing: once disabled, the driver has forgotten it.
 */
enum driver_status driver_open(const struct driver *driver, struct driver_group *group,
			       unsigned *refused);

/* Each delivers the samples of the events that it takes off the PMU. */
void driver_enable(struct driver *driver, struct driver_group *group);
void driver_disable(struct driver *driver, struct driver_group *group);
/* Between these two the PMU is off, and another task's driver may use it. */
void driver_switch_out(struct driver *driver);
void driver_switch_in(struct driver *driver);
/* Call it at regular times while the task runs. Returns false if no group is waiting its turn. */
bool driver_tick(struct driver *driver);

/* Handles a performance monitoring interrupt. @registers may be NULL if no event wants them. */
void driver_handle_pmi(struct driver *driver, uint64_t ip, const struct pebs_registers *registers);
/* Delivers the samples in the PEBS buffer now. */
void driver_flush(struct driver *driver);

struct driver_count {
	uint64_t count;
	uint64_t time_enabled, time_running; /* an estimate is count * enabled / running */
};

/* Flushes. */
struct driver_count driver_read(struct driver *driver, const struct driver_event *event);

/* The period that leads to sample number @sample, a future one, or 0 if that is not settled. */
uint64_t driver_period_of(const struct driver_event *event, uint64_t sample);

#endif
