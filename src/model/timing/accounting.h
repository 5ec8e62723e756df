/* Latency accounting: turns the requests that the caches have served into outcomes. */
#ifndef SKIDLESS_MODEL_TIMING_ACCOUNTING_H
#define SKIDLESS_MODEL_TIMING_ACCOUNTING_H

#include "base/memory.h"
#include "model/timing/processor.h"

#define NR_COSTS 512 /* one for each set of the facts that decide a latency */

struct access_cost {
	uint32_t latency;
	uint32_t stall; /* if it is a load's */
};

struct latency_accounting {
	VECTOR(struct outcome) outcomes;
	struct access_cost costs[NR_COSTS];
	uint32_t plain_latency;
	uint16_t sum_of[1 << NR_ACCESS_FACTS]; /* stale unless that sum has those facts */
};

void accounting_init(struct latency_accounting *accounting, const struct memory_geometry *geometry);
/* For hierarchy_new(). */
void accounting_add(void *user, const struct line_request *requests, size_t count);
/* Sets the stall of @whole, and gives it one outcome for each set of facts. */
void accounting_sum(struct latency_accounting *accounting, struct step_range *whole);

#endif
