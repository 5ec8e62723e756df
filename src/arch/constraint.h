/* Which counters and shared registers an event may use. */
#ifndef SKIDLESS_ARCH_CONSTRAINT_H
#define SKIDLESS_ARCH_CONSTRAINT_H

#include <stdint.h>

#define CODE_INSTRUCTIONS 0x00c0
#define CODE_CYCLES	  0x003c

/* What the memory fields of an event's PEBS records hold. */
enum pebs_kind {
	PEBS_PLAIN,
	PEBS_LOAD_LATENCY,
	PEBS_STORE_LATENCY,
	PEBS_PRECISE_STORE,
	PEBS_LOAD_ADDRESS,
	PEBS_STORE_ADDRESS,
};

/*
 * An event may use only @counters if its config's bits under @mask lie in @first..@last and,
 * unless @config1 is 0, its config1 has one of those bits. A table ends with a row of zeros.
 */
struct constraint {
	uint64_t first, last, mask;
	uint64_t config1;
	uint64_t counters;
	enum pebs_kind kind;
};

/* The first row of @table that matches, or NULL. @table may be NULL. */
const struct constraint *constraint_find(const struct constraint *table, uint64_t config,
					 uint64_t config1);

/* A thread has one of each, so events that run together must agree on its value. */
enum shared_register {
	SHARED_NONE,
	SHARED_OFFCORE_0,
	SHARED_OFFCORE_1,
	SHARED_LOAD_LATENCY,
	SHARED_FRONTEND,
	SHARED_SNOOP_0,
	SHARED_SNOOP_1,
	SHARED_LBR_FILTER,
	NR_SHARED,
};

/* Its MSR; 0 for SHARED_NONE and for the LBR's filter, which is not the same on every CPU. */
uint32_t shared_register_msr(enum shared_register shared);

/* Events of @code put their config1 in @shared. A table ends with a row of zeros. */
struct extra_register {
	uint16_t code;
	enum shared_register shared;
	uint64_t valid; /* the bits that config1 may have */
};

#endif
