/* What the driver's files share. */
#ifndef SKIDLESS_DRIVER_INTERNAL_H
#define SKIDLESS_DRIVER_INTERNAL_H

#include "driver/driver.h"

static inline uint64_t read_msr(struct driver *driver, uint32_t msr)
{
	driver->stats.msr_reads++;
	return driver->hooks->read_msr(driver->user, msr);
}

static inline void write_msr(struct driver *driver, uint32_t msr, uint64_t value)
{
	driver->stats.msr_writes++;
	driver->hooks->write_msr(driver->user, msr, value);
}

/* counter.c */

/* What a counter must hold to overflow after @events more. */
uint64_t counter_value_before(const struct driver *driver, uint64_t events);
/* Loads every event's counter and selects what it counts. */
void counters_program(struct driver *driver);
/* Events since the period in progress began; at least the period if the counter has overflowed. */
uint64_t counter_elapsed(struct driver *driver, const struct driver_event *event);
/* Books the period in progress as complete, and returns it. */
uint64_t counter_finish_period(struct driver_event *event);
/* Reloads a counter that has overflowed, and returns how many times; 0 leaves it alone. */
uint64_t counter_rearm(struct driver *driver, struct driver_event *event);

/* pebs.c */

void pebs_start(struct driver *driver);
void pebs_set_reload(struct driver *driver, const struct driver_event *event);
unsigned pebs_records_per_pmi(const struct driver *driver);
/* The counters must be disabled. */
void pebs_drain(struct driver *driver);

/* branches.c */

void branches_start(struct driver *driver);
void branches_stop(struct driver *driver);
/* Reads the LBR's registers, and returns how many entries they hold. */
unsigned branches_read(struct driver *driver, struct lbr_entry entries[LBR_MAX_DEPTH]);
/* Gives @sample those of @entries that @filter asks for. */
void branches_filter(const struct driver *driver, uint64_t filter, const struct lbr_entry *entries,
		     unsigned count, struct driver_sample *sample);

#endif
