/* A model PMU wired to its driver, with the events that it has been given. */
#ifndef SKIDLESS_MEASURE_BACKENDS_MODEL_SOFT_PMU_H
#define SKIDLESS_MEASURE_BACKENDS_MODEL_SOFT_PMU_H

#include "driver/driver.h"
#include "measure/backends/backend.h"
#include "measure/backends/model/core.h"
#include "model/pmu/pmu.h"

struct soft_pmu_config {
	const struct cpu *cpu;
	struct machine machine;
	const struct driver_taps *taps; /* NULL for a PMU that will never run */
	size_t max_events;
	bool samples;
	bool rotates; /* groups that do not fit together take turns */
	bool no_lbr_mispredict;

	/* As in struct driver_hooks. */
	void (*sample)(void *user, const struct driver_sample *sample);
	uint64_t (*next_period)(void *user, const struct driver_event *event);
	void *user;
};

struct soft_pmu {
	struct soft_pmu_config config;
	struct model *model;
	struct driver driver; /* switched out at first */

	struct driver_event *events; /* in the order in which they were added */
	struct demand *demands;
	struct driver_group *groups;
	size_t nr_events, nr_groups;
};

struct soft_pmu *soft_pmu_new(const struct soft_pmu_config *config);
void soft_pmu_free(struct soft_pmu *soft_pmu);

/*
 * Opens and enables a group: the @count events from @leader on, as @requests ask. Returns 0, or -1
 * and why the driver refuses one.
 */
int soft_pmu_add_group(struct soft_pmu *soft_pmu, const struct event *leader,
		       const struct driver_request *requests, size_t count, struct error *error);

/* The members of the group that event @leader leads, itself included. */
size_t soft_pmu_group_size(const struct event_list *list, size_t leader);

#endif
