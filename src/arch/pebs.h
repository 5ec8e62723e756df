/* The debug store and adaptive PEBS records (Intel SDM vol. 3B, "Adaptive PEBS"). */
#ifndef SKIDLESS_ARCH_PEBS_H
#define SKIDLESS_ARCH_PEBS_H

#include <stdint.h>

#include "arch/lbr.h"
#include "arch/msr.h"

#define PEBS_FORMAT_EVENTING_IP	  2
#define PEBS_FORMAT_ADAPTIVE	  4
#define PEBS_FORMAT_ARCHITECTURAL 0xf

/* Linear addresses. */
struct ds_buffer {
	uint64_t base;
	uint64_t index;	    /* where the next record goes */
	uint64_t maximum;   /* one past the end */
	uint64_t threshold; /* an interrupt is raised once the index reaches it */
};

struct ds_area { /* at IA32_DS_AREA */
	struct ds_buffer branch_trace;
	struct ds_buffer pebs;
	uint64_t reset[32 + 16]; /* by ds_reset_slot(): loaded after each record */
};

static inline unsigned ds_reset_slot(unsigned format, unsigned counter)
{
	return counter < FIRST_FIXED || format > 4 ? counter : counter - FIRST_FIXED + 8;
}

union pebs_data_config { /* MSR_PEBS_DATA_CFG: the groups that follow the basic one, in order */
	uint64_t raw;
	struct {
		uint64_t memory:1, registers:1, xmm:1, lbr:1, reserved:20;
		uint64_t last_lbr_entry:8, reserved_high:32;
	};
};

struct pebs_basic {
	uint64_t groups:32; /* as in MSR_PEBS_DATA_CFG */
	uint64_t retire_latency:16;
	uint64_t size:16;  /* of the whole record, in bytes */
	uint64_t ip;	   /* of the instruction that caused it */
	uint64_t counters; /* the set that it is for */
	uint64_t tsc;
};

/* A record with no group but the basic one and perhaps the LBR. */
struct pebs_record {
	struct pebs_basic basic;
	struct lbr_entry lbr[]; /* newest first */
};

_Static_assert(sizeof(union pebs_data_config) == 8, "must be one MSR wide");

static inline unsigned pebs_lbr_entries(union pebs_data_config groups)
{
	return groups.lbr ? groups.last_lbr_entry + 1 : 0;
}

static inline unsigned pebs_record_size(union pebs_data_config groups)
{
	return sizeof(struct pebs_record) + pebs_lbr_entries(groups) * sizeof(struct lbr_entry);
}

#endif
