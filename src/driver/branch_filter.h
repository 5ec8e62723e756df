/* What an event asks of the LBR. */
#ifndef SKIDLESS_DRIVER_BRANCH_FILTER_H
#define SKIDLESS_DRIVER_BRANCH_FILTER_H

#include <stdint.h>

#include "arch/cpu.h"
#include "driver/status.h"

/* These have the values of perf's branch_sample_type. */
enum branch_filter {
	BRANCH_USER = 1 << 0,
	BRANCH_ANY = 1 << 3,
	BRANCH_ANY_CALL = 1 << 4,
	BRANCH_ANY_RETURN = 1 << 5,
	BRANCH_INDIRECT_CALL = 1 << 6,
	BRANCH_CONDITIONAL = 1 << 10,
	BRANCH_CALL_STACK = 1 << 11,
	BRANCH_INDIRECT_JUMP = 1 << 12,
	BRANCH_CALL = 1 << 13,
	BRANCH_NO_FLAGS = 1 << 14,
	BRANCH_NO_CYCLES = 1 << 15,
	BRANCH_SAVE_TYPE = 1 << 16, /* the architectural LBR gives the type in any case */
	BRANCH_COUNTERS = 1 << 19,  /* log this event in the entries; alone, it needs no filter */
};

/* The classes (enum lbr_class) that the LBR records for @filter; 0 if it names none. */
unsigned branch_filter_classes(uint64_t filter);

enum driver_status branch_filter_check(const struct cpu *cpu, uint64_t filter);
/* The value of the CPU's filter register, made never to be 0; or 0 if @filter names no class. */
uint64_t branch_filter_claim(const struct cpu *cpu, uint64_t filter);

#endif
