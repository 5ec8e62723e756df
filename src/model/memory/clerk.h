/* The clerk writes down the outcomes of a batch. */
#ifndef SKIDLESS_MODEL_MEMORY_CLERK_H
#define SKIDLESS_MODEL_MEMORY_CLERK_H

#include "base/memory.h"
#include "model/memory/hierarchy.h"

#define NR_COSTS 512 /* sets of the facts that decide one */

struct cost {
	uint32_t latency;
	uint32_t stall; /* if it is a load's */
};

struct clerk {
	VECTOR(struct outcome) outcomes;
	struct cost costs[NR_COSTS];
	uint32_t plain_latency;
	uint16_t tally_of[1 << NR_ACCESS_FACTS]; /* stale unless that tally has those facts */
};

void clerk_init(struct clerk *clerk, const struct memory_geometry *geometry);
/* Has the waiting requests of @core served, and turns them into outcomes. */
void clerk_settle(struct clerk *clerk, struct hierarchy *core);
/* For a range of no bytes, which would otherwise pass for a plain access. No request may wait. */
void clerk_add_empty(struct clerk *clerk, const struct request *range);
/* Adds equal outcomes up, in the room after them, for the outcomes and the stall of @whole. */
void clerk_tally(struct clerk *clerk, struct span *whole);

#endif
