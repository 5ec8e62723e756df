/* Places events on counters and shared registers. It touches no hardware. */
#ifndef SKIDLESS_DRIVER_SCHEDULE_H
#define SKIDLESS_DRIVER_SCHEDULE_H

#include "driver/demand.h"

struct placement {
	const struct demand *demand;
	const struct variant *variant; /* one of the demand's */
	uint8_t counter;
};

struct register_claim {
	uint64_t value;
	unsigned users;
};

/* To start, set @counters and zero the rest. A copy is a schedule too. */
struct schedule {
	uint64_t counters;
	struct placement placed[MAX_COUNTERS]; /* in order of arrival */
	unsigned count;
	struct register_claim registers[NR_SHARED];
};

/*
 * Places all @count of @demands, which must stay where they are until they are removed, or none.
 * Events that are there may get other counters and registers. Where Linux finds a placement from
 * the same demands, this finds that one; it fails only if there is none, and then changes nothing.
 */
bool schedule_add(struct schedule *schedule, const struct demand *demands, unsigned count);
/* Frees their counters and registers. The others stay where they are. */
void schedule_remove(struct schedule *schedule, const struct demand *demands, unsigned count);
/* NULL if it is not placed. */
const struct placement *schedule_find(const struct schedule *schedule, const struct demand *demand);

#endif
