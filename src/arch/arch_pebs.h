/* Architectural PEBS: its buffer is described by registers, and each counter has its own groups. */
#ifndef SKIDLESS_ARCH_ARCH_PEBS_H
#define SKIDLESS_ARCH_ARCH_PEBS_H

#include "arch/pebs.h"

#define ARCH_PEBS_PAGE 4096
#define ARCH_PEBS_UNIT 16 /* of offsets, and of the sizes of fragments */

union arch_pebs_base { /* IA32_PEBS_BASE */
	uint64_t raw;
	struct {
		uint64_t log2_pages:4, reserved:8, page:52; /* physical */
	};
};

union arch_pebs_index { /* IA32_PEBS_INDEX */
	uint64_t raw;
	struct {
		uint64_t reserved:4, offset:23, reserved_middle:4, full:1;
		uint64_t enable:1, reserved_high:3, threshold:23, reserved_top:5;
	};
};

#define ARCH_PEBS_LBR_IN_FULL 3 /* in the fields called lbr; 1 is 8 entries and 2 is 16 */

union arch_pebs_config { /* IA32_PMC_GPn_CFG_C and IA32_PMC_FXm_CFG_C */
	uint64_t raw;
	struct {
		uint64_t reload:32; /* the counter's low bits after a record; 0 for no reload */
		uint64_t:3, in_snapshots:1, general:1, fixed:1, metrics:1, :1, lbr:2, :7, xmm:1;
		uint64_t:11, registers:1, memory:1, enable:1;
	};
};

/* Each fragment of a record starts with this. The groups follow in the order of the structs. */
struct arch_pebs_header {
	union {
		uint64_t raw;
		struct {
			uint64_t size:16, :14, long_mode:1, continued:1;
			uint64_t:3, counters:5, lbr:2, :7, xmm:1, ymm:1, :2, wider_vectors:3;
			uint64_t:5, registers:1, memory:1, basic:1;
		};
	};
	uint64_t reserved;
};

struct arch_pebs_basic {
	uint64_t ip, counters, tsc;
	uint64_t retire_latency:16, has_retire_latency:1;
	uint64_t reserved[2];
};

struct arch_pebs_memory {
	uint64_t address, reserved[4];
	uint64_t source, latency, transaction;
};

struct arch_pebs_registers {
	struct pebs_registers registers;
	uint64_t shadow_stack, reserved;
};

#define XSTATE_SSE BIT(1)

struct arch_pebs_xmm {
	uint64_t state, reserved;
	struct pebs_xmm xmm;
};

struct arch_pebs_lbr {
	uint64_t reserved, control, depth;
	struct lbr_entry last_event;
	struct lbr_entry entries[];
};

_Static_assert(sizeof(union arch_pebs_base) == 8 && sizeof(union arch_pebs_index) == 8 &&
		       sizeof(union arch_pebs_config) == 8,
	       "must be one MSR wide");

#endif
