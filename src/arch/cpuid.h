/* The CPUID leaves that describe the PMU. */
#ifndef SKIDLESS_ARCH_CPUID_H
#define SKIDLESS_ARCH_CPUID_H

#include <stdint.h>

enum cpuid_leaf {
	CPUID_SIGNATURE = 0x1,
	CPUID_FEATURES = 0x7,
	CPUID_PERFMON = 0xa,
	CPUID_HYBRID = 0x1a,
	CPUID_LBR = 0x1c,
	CPUID_EXTENDED_PERFMON = 0x23,
};

enum perfmon_subleaf { /* of CPUID_EXTENDED_PERFMON */
	PERFMON_SUBLEAVES,
	PERFMON_COUNTERS,
	PERFMON_PEBS_GROUPS = 4,
	PERFMON_PEBS_COUNTERS,
};

/* Each view starts a line at EAX, EBX, ECX and EDX. */
union cpuid {
	struct {
		uint32_t eax, ebx, ecx, edx;
	};
	struct {
		uint32_t stepping:4, model:4, family:4, :4, model_high:4, :12;
		uint32_t:32;
		uint32_t:2, ds_64_bit:1, :12, perf_capabilities:1, :16;
		uint32_t:21, debug_store:1;
	} signature;
	struct {
		uint32_t:32;
		uint32_t:32;
		uint32_t:32;
		uint32_t:19, architectural_lbr:1;
	} features;
	struct {
		uint32_t version:8, nr_general:8, general_bits:8, nr_events:8;
		uint32_t absent_events;
		uint32_t fixed_counters;
		uint32_t nr_fixed:5, fixed_bits:8, :2, no_any_thread:1;
	} perfmon;
	struct {
		uint32_t depths:8, :22, cleared_in_sleep:1, linear:1; /* bit k: 8(k + 1) entries */
		uint32_t ring_filter:1, class_filter:1, call_stack:1, :29;
		uint32_t mispredict:1, cycles:1, type:1, :13, logging_counters:4;
	} lbr;
	struct {
		uint32_t:8, extended_perfmon:1;
	} more_features; /* subleaf 1 of CPUID_FEATURES */
	struct {
		uint32_t:24, core_type:8;
	} hybrid;
	struct {
		uint32_t valid; /* a bit for each subleaf */
		uint32_t umask2:1, equal:1;
	} subleaves;
	struct {
		uint32_t general, fixed;
	} counters;
	struct {
		uint32_t:32;
		uint32_t groups; /* the upper half of CFG_C */
	} pebs;
	struct {
		uint32_t general, distributed_general, fixed, distributed_fixed;
	} pebs_counters;
};

_Static_assert(sizeof(union cpuid) == 16, "must be four registers wide");

#endif
