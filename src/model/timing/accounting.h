/* Latency accounting writes down the outcomes of a batch. */
#ifndef SKIDLESS_MODEL_TIMING_ACCOUNTING_H
#define SKIDLESS_MODEL_TIMING_ACCOUNTING_H

#include "base/memory.h"
#include "model/cache/internal.h"

#define NR_COSTS 512 /* sets of the facts that decide one */

struct cost {
	uint32_t latency;
	uint32_t stall; /* if it is a load's */
};

struct latency_accounting {
	VECTOR(struct outcome) outcomes;
	struct cost costs[NR_COSTS];
	uint32_t plain_latency;
	uint16_t sum_of[1 << NR_ACCESS_FACTS]; /* stale unless that sum has those facts */
};

void accounting_init(struct latency_accounting *accounting, const struct memory_geometry *geometry);
/* Has the waiting requests of @core served, and turns them into outcomes. */
void accounting_settle(struct latency_accounting *accounting, struct hierarchy *core);
/* For a range of no bytes, which would otherwise pass for a plain access. No request may wait. */
void accounting_add_empty(struct latency_accounting *accounting, const struct outer_request *range);
/* Adds equal outcomes up, in the room after them, for the outcomes and the stall of @whole. */
void accounting_sum(struct latency_accounting *accounting, struct step_range *whole);

#endif
