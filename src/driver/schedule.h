/* Places events on counters. */
#ifndef SKIDLESS_DRIVER_SCHEDULE_H
#define SKIDLESS_DRIVER_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Gives each of @count events, at most MAX_COUNTERS, a counter of its own out of its @allowed set.
 * Returns false only if there is no way to.
 */
bool schedule_assign(const uint64_t *allowed, unsigned count, uint8_t *counters);

#endif
