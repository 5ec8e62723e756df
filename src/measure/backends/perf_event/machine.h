/* This machine's CPU and PMUs, and what its kernel allows, as /proc and /sys tell them. */
#ifndef SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_MACHINE_H
#define SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_MACHINE_H

#include "events/real_pmu.h"

#define HOST_MAX_PMUS 3 /* types of core */

#define HOST_AMD_TAKEN_BRANCHES "cpu/event=0xc4/" /* on every CPU of AMD's with branch records */

struct cpu_numbers {
	int *items;
	size_t count, capacity;
};

struct host_pmu {
	struct real_pmu names;
	uint32_t type;		 /* for perf_event_attr */
	struct cpu_numbers cpus; /* empty if it serves all */
	unsigned max_precise, lbr_depth, nr_branch_counters;
	bool hides_precision; /* @max_precise is 0, and the kernel denies the probe */
	bool has_call_stacks; /* in its LBR */
	bool has_brs;	      /* Zen 3's branch sampling: one event, one filter and no frequency */
};

struct host_node {
	unsigned number;
	char *cpus; /* as in "0-3,8" */
};

struct host {
	char vendor[16], brand[64];
	unsigned family, model, stepping;
	bool is_virtual, smt, has_amd_lbr;
	struct cpu_numbers online;
	VECTOR(struct host_node) nodes; /* at least one */

	struct host_pmu pmus[HOST_MAX_PMUS]; /* of the cores */
	size_t nr_pmus;
	bool has_perf_events; /* in the kernel; if not, the rest is 0 */
	bool watchdog;
	int paranoid;
	uint64_t max_frequency;
	bool has_seccomp; /* this process is under a filter */
};

/* @root goes before every path, and is "" but in tests. What cannot be read is left 0. */
void host_read(struct host *host, const char *root);
/* Linux shows a @max_precise of 0 until the PMU is first used, so this opens an event first. */
void host_find_precision(struct host *host, const char *root);
void host_free(struct host *host);

bool host_is_amd(const struct host *host);
bool host_pmu_serves(const struct host_pmu *pmu, int cpu);
/* What keeps a generic event to this PMU, in its config; 0 if there is one type of core. */
uint64_t host_pmu_generic_bits(const struct host_pmu *pmu);

#endif
