/* A model PMU wired to its driver. */
#ifndef SKIDLESS_RUN_CORE_H
#define SKIDLESS_RUN_CORE_H

#include "driver/driver.h"
#include "model/model.h"

struct core_config {
	const struct cpu *cpu;
	bool no_lbr_mispredict;

	/* Both are NULL for a core that only counts. */
	void (*sample)(void *user, const struct driver_sample *sample);
	void (*interrupted)(void *user); /* after the driver has handled a PMI */
	void *user;
};

struct core {
	struct core_config config;
	struct model *model;
	struct driver driver; /* ready for driver_add() */
	struct driver_memory *memory;
};

struct core *core_new(const struct core_config *config);
void core_free(struct core *core);

#endif
