/* The sampling of one thread: its PMU, its periods, and which stretches of it must be traced. */
#ifndef SKIDLESS_RUN_SAMPLER_H
#define SKIDLESS_RUN_SAMPLER_H

#include "perfdata/writer.h"
#include "run/core.h"
#include "run/periods.h"
#include "run/run.h"

/* What the samplers of one recording share. */
struct sampling {
	const struct record_options *options;
	uint64_t branch_filter; /* complete: it names a class and the ring, or is 0 */
	unsigned paced; /* the event's kinds; 0 if stretches will not do and all is traced */
	struct pace paces[RUN_MAX_EVENTS];
	struct perfdata_writer *writer; /* the caller's to set, before any sampler is made */
};

struct sampler {
	struct sampling *sampling;
	struct core *core;
	uint32_t pid, tid; /* the caller's to set; flush the driver before changing them */

	uint64_t planned; /* samples whose stretches have been handed out */
	struct engine_stretch last_stretch;
	struct cadence cadences[];
};

/* Returns -1 if the PMU cannot sample as @options ask. */
int sampling_init(struct sampling *sampling, const struct record_options *options,
		  struct error *error);

/* Its driver is started. */
struct sampler *sampler_new(struct sampling *sampling);
/* Writes its last samples, and adds its times and its driver's statistics to @result. */
void sampler_finish(struct sampler *sampler, struct record_result *result);
/* As engine_observer.plan(). */
size_t sampler_plan(struct sampler *sampler, struct engine_stretch *stretches, size_t room);

#endif
