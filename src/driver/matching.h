/* Gives events counters of their own. */
#ifndef SKIDLESS_DRIVER_MATCHING_H
#define SKIDLESS_DRIVER_MATCHING_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Gives each of @count events, at most MAX_COUNTERS, a counter out of its @allowed set. Returns
 * false only if there is no way to. Events with the fewest choices go first, and none is moved
 * unless one is stuck, so the result is that of Linux's greedy pass wherever that has one.
 */
bool matching_assign(const uint64_t *allowed, unsigned count, uint8_t *counters);

#endif
