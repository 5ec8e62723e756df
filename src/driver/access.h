/* From the memory fields of a PEBS record to perf's addr, data_src and weight. */
#ifndef SKIDLESS_DRIVER_ACCESS_H
#define SKIDLESS_DRIVER_ACCESS_H

#include "arch/cpu.h"
#include "arch/pebs.h"

struct driver_access {
	uint64_t address;
	uint64_t data_source; /* union perf_mem_data_src */
	uint32_t latency;     /* these three make perf's union perf_sample_weight */
	uint16_t instruction_latency, retire_latency;
};

struct driver_access access_convert(const struct cpu *cpu, enum pebs_kind kind,
				    const struct pebs_memory *memory, uint16_t retire_latency);

#endif
