/* From the driver's terms to those of perf.data. */
#ifndef SKIDLESS_MEASURE_BACKENDS_MODEL_CONVERT_H
#define SKIDLESS_MEASURE_BACKENDS_MODEL_CONVERT_H

#include <asm/perf_regs.h>

#include "measure/backends/model/sampling.h"

/* The result points at @events, which has room for all of them. */
struct perfdata_info convert_info(const struct sampling *sampling, struct perfdata_event *events);

/* A sample of the file, with room for what it points to. It can be copied. */
struct converted_sample {
	struct perfdata_sample sample;
	struct perf_branch_entry branches[LBR_MAX_DEPTH];
	uint64_t counters[LBR_MAX_DEPTH], registers[PERF_REG_X86_XMM_MAX];
};

/* @converted has its thread, its event, its heap block and its period already. */
void convert_sample(const struct driver_sample *sample, struct converted_sample *converted);
void convert_write(struct perfdata_writer *writer, struct converted_sample *converted);

#endif
