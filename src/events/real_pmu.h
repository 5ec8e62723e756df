/* What the kernel says of the events of one of this machine's PMUs. */
#ifndef SKIDLESS_EVENTS_REAL_PMU_H
#define SKIDLESS_EVENTS_REAL_PMU_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "base/memory.h"

#define REAL_NAME_SIZE 48

/* A file in its format folder. A value's bits go to those of @mask, lowest first. */
struct real_term {
	char name[REAL_NAME_SIZE];
	bool is_config1;
	uint64_t mask;
};

/* A file in its events folder. */
struct real_event {
	char name[REAL_NAME_SIZE];
	uint64_t config, config1;
};

struct real_pmu {
	char name[REAL_NAME_SIZE]; /* "cpu", "cpu_core"... */
	const struct cpu *cpu;	   /* NULL if there is no row for it */
	VECTOR(struct real_term) terms;
	VECTOR(struct real_event) events;
};

/* The value's bits in their places. Those that find none are lost. */
static inline uint64_t real_term_spread(const struct real_term *term, uint64_t value)
{
	uint64_t bits = 0;

	for (uint64_t mask = term->mask; mask; mask &= mask - 1, value >>= 1)
		bits |= value & 1 ? mask & -mask : 0;
	return bits;
}

#endif
