/* A CPU is a row of facts. Code asks the row and never compares model numbers. */
#ifndef SKIDLESS_ARCH_CPU_H
#define SKIDLESS_ARCH_CPU_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/msr.h"

#define CPU_DEFAULT "spr"

#define PRECISE_DISTRIBUTION 3 /* perf's highest precise_ip */

/* Codes whose bits under @mask lie in @first..@last may use only @counters. */
struct constraint {
	uint16_t first, last, mask;
	uint64_t counters;
};

/* What an event code counts. */
struct event_meaning {
	uint16_t code;
	uint16_t kinds;	   /* retired instructions of any of these kinds (enum trace_kind), */
	bool mispredicted; /* and if this is set, only the mispredicted ones */
};

/* Tables end with a row of zeros, and the first row that matches wins. */
struct cpu {
	const char *name;
	const char *full_name;
	uint8_t family, model;

	uint8_t perfmon_version;
	uint8_t nr_architectural_events;
	uint8_t nr_general, nr_fixed, counter_bits;
	uint16_t fixed_codes[MAX_FIXED]; /* what each fixed counter counts */
	const struct constraint *constraints;
	const struct event_meaning *meanings;

	uint8_t pebs_format;
	const struct constraint *precise_constraints;	   /* tried before @constraints */
	const struct constraint *distribution_constraints; /* for PRECISE_DISTRIBUTION */
	uint16_t distribution_min_period;

	uint8_t lbr_depths; /* bit k allows 8(k + 1) entries */
};

/* The row called @name, or NULL. */
const struct cpu *cpu_find(const char *name);
/* The row with this CPUID signature, or NULL. */
const struct cpu *cpu_identify(unsigned family, unsigned model);

/* The set of counters that can count @code at perf's precise_ip level @precise. May be empty. */
uint64_t cpu_allowed_counters(const struct cpu *cpu, uint16_t code, unsigned precise);

/* NULL if @config is not a plain count of retired instructions of some kinds. */
const struct event_meaning *cpu_event_meaning(const struct cpu *cpu, uint64_t config);

#endif
