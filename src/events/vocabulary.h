/* What Linux, Intel's lists and libpfm4 call a CPU and its events. */
#ifndef SKIDLESS_EVENTS_VOCABULARY_H
#define SKIDLESS_EVENTS_VOCABULARY_H

#include "arch/cpu.h"

/* perf's names whose encodings Linux chooses for each core. */
enum core_event {
	L1D_LOADS,
	L1D_LOAD_MISSES,
	L1D_STORES,
	L1D_STORE_MISSES,
	L1I_LOADS,
	L1I_LOAD_MISSES,
	LLC_LOADS,
	LLC_LOAD_MISSES,
	LLC_STORES,
	LLC_STORE_MISSES,
	DTLB_LOADS,
	DTLB_LOAD_MISSES,
	DTLB_STORES,
	DTLB_STORE_MISSES,
	ITLB_LOADS,
	ITLB_LOAD_MISSES,
	STALLED_FRONTEND,
	STALLED_BACKEND,
	NR_CORE_EVENTS,
};

struct core_encoding {
	uint64_t config; /* 0 if there is none */
	uint64_t config1;
};

struct vocabulary {
	const char *cpu;
	const char *list;		    /* its file is LIST_core.json */
	const char *libpfm;		    /* or NULL */
	const struct core_encoding *events; /* by enum core_event */
};

/* Every row of cpus[] has one. */
const struct vocabulary *vocabulary_of(const struct cpu *cpu);

#endif
