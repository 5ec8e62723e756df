/* A model PMU wired to its driver, with the events that it has been given. */
#ifndef SKIDLESS_RUN_CORE_H
#define SKIDLESS_RUN_CORE_H

#include "driver/driver.h"
#include "model/model.h"
#include "run/run.h"
#include "run/seat.h"

struct core_config {
	const struct cpu *cpu;
	struct machine machine;
	struct run_taps *taps; /* NULL for a core that will never run */
	size_t max_events;
	bool samples;
	bool rotates; /* groups that do not fit together take turns */
	bool no_lbr_mispredict;

	/* As in struct driver_hooks. */
	void (*sample)(void *user, const struct driver_sample *sample);
	uint64_t (*next_period)(void *user, const struct driver_event *event);
	void *user;
};

struct core {
	struct core_config config;
	struct model *model;
	struct driver driver; /* switched out at first */

	struct driver_event *events; /* in the order in which they were added */
	struct demand *demands;
	struct driver_group *groups;
	size_t nr_events, nr_groups;
};

struct core *core_new(const struct core_config *config);
void core_free(struct core *core);

/*
 * Opens and enables a group: the @count events from @leader on, as @requests ask. Returns 0, or -1
 * and why the driver refuses one.
 */
int core_add_group(struct core *core, const struct event *leader,
		   const struct driver_request *requests, size_t count, struct error *error);

/* The members of the group that event @leader leads, itself included. */
size_t core_group_size(const struct event_list *list, size_t leader);

#endif
