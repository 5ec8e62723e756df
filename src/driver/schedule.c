/*
 * Settles the values of the shared registers, and then the counters. Only the two offcore
 * registers leave a choice, and they hold two values at most, so every choice can be tried.
 * An attempt works on a copy: one that fails has claimed nothing.
 */
#include "driver/schedule.h"

#include <stddef.h>

#include "driver/matching.h"

static bool claim(struct schedule *schedule, enum shared_register shared, uint64_t value)
{
	struct register_claim *held = &schedule->registers[shared];

	if (shared == SHARED_NONE)
		return true;
	if (held->users && held->value != value)
		return false;
	held->value = value;
	held->users++;
	return true;
}

static void release(struct schedule *schedule, enum shared_register shared)
{
	if (shared != SHARED_NONE && !--schedule->registers[shared].users)
		schedule->registers[shared].value = 0;
}

static enum shared_register filter_register(const struct demand *demand)
{
	return demand->lbr_filter ? SHARED_LBR_FILTER : SHARED_NONE;
}

static bool is_offcore(const struct demand *demand)
{
	return demand->variants[0].shared == SHARED_OFFCORE_0 ||
	       demand->variants[0].shared == SHARED_OFFCORE_1;
}

/* Whether another event keeps the general counters to itself. */
static bool is_shut_out(const struct schedule *schedule, const struct demand *demand)
{
	for (unsigned i = 0; i < schedule->count; i++)
		if (schedule->placed[i].demand->alone && schedule->placed[i].demand != demand)
			return !demand->beside_alone;
	return false;
}

static bool assign_counters(struct schedule *schedule, uint64_t *allowed)
{
	uint8_t counters[MAX_COUNTERS];

	for (unsigned i = 0; i < schedule->count; i++) {
		allowed[i] &= schedule->counters;
		if (is_shut_out(schedule, schedule->placed[i].demand))
			allowed[i] &= ~LOW_BITS(FIRST_FIXED);
	}
	if (!matching_assign(allowed, schedule->count, counters))
		return false;
	for (unsigned i = 0; i < schedule->count; i++)
		schedule->placed[i].counter = counters[i];
	return true;
}

/* As in Linux, placed events keep their registers, and a new one takes the first that it can. */
static bool place_newcomers(struct schedule *schedule, unsigned first)
{
	uint64_t allowed[MAX_COUNTERS];

	for (unsigned i = 0; i < schedule->count; i++) {
		struct placement *placement = &schedule->placed[i];
		const struct demand *demand = placement->demand;

		while (i >= first && !claim(schedule, placement->variant->shared, demand->value))
			if (++placement->variant == demand->variants + demand->nr_variants)
				return false;
		allowed[i] = placement->variant->counters;
	}
	return assign_counters(schedule, allowed);
}

static bool is_open(const struct demand *demand, const struct variant *variant,
		    const uint64_t offcore[2])
{
	return !is_offcore(demand) || offcore[variant->shared - SHARED_OFFCORE_0] == demand->value;
}

/* Places everything afresh, with those values in the @offcore registers. */
static bool place_all(struct schedule *schedule, const uint64_t offcore[2])
{
	uint64_t allowed[MAX_COUNTERS];

	for (unsigned i = 0; i < schedule->count; i++) {
		const struct demand *demand = schedule->placed[i].demand;

		allowed[i] = 0;
		for (const struct variant *variant = demand->variants;
		     variant < demand->variants + demand->nr_variants; variant++)
			allowed[i] |= is_open(demand, variant, offcore) ? variant->counters : 0;
	}
	if (!assign_counters(schedule, allowed))
		return false;

	for (int shared = 0; shared < SHARED_LBR_FILTER; shared++)
		schedule->registers[shared] = (struct register_claim){ 0 };
	for (unsigned i = 0; i < schedule->count; i++) {
		struct placement *placement = &schedule->placed[i];
		const struct demand *demand = placement->demand;

		placement->variant = demand->variants;
		if (!is_open(demand, placement->variant, offcore) ||
		    !(placement->variant->counters & BIT(placement->counter)))
			placement->variant++;
		if (!claim(schedule, placement->variant->shared, demand->value))
			return false;
	}
	return true;
}

static bool try_other_registers(struct schedule *schedule)
{
	uint64_t values[2];
	unsigned count = 0;

	for (unsigned i = 0; i < schedule->count; i++) {
		const struct demand *demand = schedule->placed[i].demand;

		if (is_offcore(demand) && count < 2 && (!count || demand->value != values[0]))
			values[count++] = demand->value;
	}
	return count && (place_all(schedule, (uint64_t[]){ values[0], values[count - 1] }) ||
			 place_all(schedule, (uint64_t[]){ values[count - 1], values[0] }));
}

bool schedule_add(struct schedule *schedule, const struct demand *demands, unsigned count)
{
	struct schedule attempt = *schedule;

	if (count > MAX_COUNTERS - schedule->count)
		return false;
	for (const struct demand *demand = demands; demand < demands + count; demand++) {
		attempt.placed[attempt.count++] = (struct placement){ demand, demand->variants, 0 };
		if (!claim(&attempt, filter_register(demand), demand->lbr_filter))
			return false;
	}
	if (!place_newcomers(&attempt, schedule->count) && !try_other_registers(&attempt))
		return false;
	*schedule = attempt;
	return true;
}

void schedule_remove(struct schedule *schedule, const struct demand *demands, unsigned count)
{
	for (const struct demand *demand = demands; demand < demands + count; demand++) {
		const struct placement *found = schedule_find(schedule, demand);

		if (!found)
			continue;
		release(schedule, found->variant->shared);
		release(schedule, filter_register(demand));
		schedule->count--;
		for (size_t i = found - schedule->placed; i < schedule->count; i++)
			schedule->placed[i] = schedule->placed[i + 1];
	}
}

const struct placement *schedule_find(const struct schedule *schedule, const struct demand *demand)
{
	for (unsigned i = 0; i < schedule->count; i++)
		if (schedule->placed[i].demand == demand)
			return &schedule->placed[i];
	return NULL;
}
