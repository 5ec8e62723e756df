/* Last branch records, legacy and architectural: their registers, and the filter after them. */
#include "driver/internal.h"

static bool is_legacy(const struct driver *driver)
{
	return driver->cpu->lbr_format != LBR_FORMAT_ARCHITECTURAL;
}

static bool has_flag_in_from(const struct driver *driver)
{
	return driver->cpu->lbr_format == LBR_FORMAT_FLAG_IN_FROM;
}

/* The registers of an entry. */
struct entry_msrs {
	uint32_t from, to, info;
};

/* The legacy LBR is a ring whose newest entry is at @top. The other has the newest first. */
static struct entry_msrs entry_at(const struct driver *driver, unsigned top, unsigned age)
{
	unsigned i = (top - age) % driver->lbr_depth;

	if (!is_legacy(driver))
		return (struct entry_msrs){ MSR_LBR_FROM0 + age, MSR_LBR_TO0 + age,
					    MSR_LBR_INFO0 + age };
	return (struct entry_msrs){ MSR_LEGACY_LBR_FROM0 + i, MSR_LEGACY_LBR_TO0 + i,
				    has_flag_in_from(driver) ? 0 : MSR_LEGACY_LBR_INFO0 + i };
}

static unsigned read_top(struct driver *driver)
{
	return is_legacy(driver) ? read_msr(driver, MSR_LBR_TOP) : 0;
}

static struct lbr_entry read_entry(struct driver *driver, struct entry_msrs msrs, bool with_info)
{
	struct lbr_entry entry = { .from = read_msr(driver, msrs.from) };

	if (!entry.from)
		return entry;
	entry.to = read_msr(driver, msrs.to);
	if (has_flag_in_from(driver)) {
		entry.info.mispredicted = !!(entry.from & LBR_FROM_MISPREDICTED);
		entry.from = (int64_t)(entry.from << 1) >> 1;
	} else if (with_info) {
		entry.info.raw = read_msr(driver, msrs.info);
	}
	return entry;
}

struct lbr_entry lbr_read_newest(struct driver *driver)
{
	return read_entry(driver, entry_at(driver, read_top(driver), 0), false);
}

unsigned lbr_read(struct driver *driver, uint64_t filter, struct lbr_entry entries[LBR_MAX_DEPTH])
{
	bool with_info = !is_legacy(driver) || ~filter & (BRANCH_NO_FLAGS | BRANCH_NO_CYCLES);
	unsigned top = read_top(driver);
	unsigned count;

	for (count = 0; count < driver->lbr_depth; count++) {
		entries[count] = read_entry(driver, entry_at(driver, top, count), with_info);
		if (!entries[count].from)
			break;
	}
	return count;
}

/* Leaves the LBR with nothing but the calls that were open when the task left. */
static void reset_entries(struct driver *driver, unsigned nr_calls)
{
	unsigned top = read_top(driver);

	if (!is_legacy(driver))
		write_msr(driver, MSR_LBR_DEPTH, driver->lbr_depth);
	for (unsigned age = 0; age < (is_legacy(driver) ? driver->lbr_depth : nr_calls); age++) {
		struct entry_msrs msrs = entry_at(driver, top, age);
		const struct lbr_entry *call = &driver->saved_calls[age];

		write_msr(driver, msrs.from, age < nr_calls ? call->from : 0);
		if (age >= nr_calls)
			continue;
		write_msr(driver, msrs.to, call->to);
		write_msr(driver, msrs.info, call->info.raw);
	}
}

static void set_debug_bits(struct driver *driver, uint64_t bits)
{
	uint64_t old = read_msr(driver, MSR_DEBUG_CONTROL);

	bits |= old & ~(DEBUG_LEGACY_LBR | DEBUG_FREEZE_LBR_ON_PMI);
	if (bits != old)
		write_msr(driver, MSR_DEBUG_CONTROL, bits);
}

/* A call stack must not freeze, or it would miss calls and returns. */
static uint64_t debug_bits(const struct driver *driver)
{
	return (is_legacy(driver) ? DEBUG_LEGACY_LBR : 0) |
	       (driver->keeps_calls ? 0 : DEBUG_FREEZE_LBR_ON_PMI);
}

static void turn_off(struct driver *driver)
{
	if (!is_legacy(driver))
		write_msr(driver, MSR_LBR_CONTROL, 0);
	set_debug_bits(driver, 0);
	/* Calls that the task makes while the LBR is off would leave a saved stack wrong. */
	if (driver->keeps_calls && !driver->switched_in)
		driver->nr_saved_calls = lbr_read(driver, 0, driver->saved_calls);
}

static void turn_on(struct driver *driver, uint64_t filter)
{
	driver->keeps_calls = is_legacy(driver) ? (union lbr_select){ filter }.call_stack
						: (union lbr_control){ filter }.call_stack;
	reset_entries(driver, driver->keeps_calls ? driver->nr_saved_calls : 0);
	write_msr(driver, is_legacy(driver) ? MSR_LBR_SELECT : MSR_LBR_CONTROL, filter);
	set_debug_bits(driver, debug_bits(driver));
}

void lbr_configure(struct driver *driver, bool stale)
{
	uint64_t filter = driver->switched_in
				  ? driver->rotation.schedule.registers[SHARED_LBR_FILTER].value
				  : 0;

	if (filter && filter != driver->lbr_filter)
		turn_on(driver, filter);
	else if (filter && stale)
		reset_entries(driver, 0);
	else if (!filter && driver->lbr_filter)
		turn_off(driver);
	driver->lbr_filter = filter;
	if (driver->switched_in)
		driver->nr_saved_calls = 0;
}

void lbr_thaw(struct driver *driver)
{
	if (driver->lbr_filter && driver->version < PERFMON_WITH_FROZEN_BIT)
		set_debug_bits(driver, debug_bits(driver));
}

/*
 * The hardware also records branches into and out of the kernel. And it has one class for all far
 * branches, which cannot be sorted into calls and returns without reading the program's code.
 */
static bool is_wanted(uint64_t filter, const struct lbr_entry *entry)
{
	if ((entry->from | entry->to) & BIT(63))
		return false;
	return entry->info.type < LBR_NR_NEAR_TYPES || (filter & BRANCH_ANY);
}

/* Reorders an entry's branch counters from the order of the counters to that of the group. */
static uint8_t occurrences_of(const struct driver_group *group, unsigned by_counter)
{
	unsigned by_event = 0, shift = 0;

	for (const struct driver_event *event = group->events;
	     by_counter && event < group->events + group->count; event++) {
		if (!event_logs(event))
			continue;
		by_event |=
			(by_counter >> LBR_OCCURRENCE_BITS * event->counter & LBR_MAX_OCCURRENCES)
			<< shift;
		shift += LBR_OCCURRENCE_BITS;
	}
	return by_event;
}

void lbr_filter(const struct driver *driver, const struct lbr_entry *entries, unsigned count,
		struct driver_sample *sample)
{
	uint64_t filter = sample->event->request.spec.branch_filter;
	bool flags = driver->lbr_has_mispredict && !(filter & BRANCH_NO_FLAGS);
	bool cycles = !(filter & BRANCH_NO_CYCLES), legacy = is_legacy(driver);
	const struct lbr_entry *end = entries + (count < LBR_MAX_DEPTH ? count : LBR_MAX_DEPTH);

	for (const struct lbr_entry *entry = entries; entry < end && entry->from; entry++) {
		union lbr_info info = entry->info;

		if (!is_wanted(filter, entry))
			continue;
		sample->branches[sample->nr_branches++] = (struct driver_branch){
			.from = entry->from,
			.to = entry->to,
			.cycles = cycles && (legacy || info.cycles_valid) ? info.cycles : 0,
			.type = legacy ? BRANCH_TYPE_UNKNOWN : info.type,
			.predicted = flags && !info.mispredicted,
			.mispredicted = flags && info.mispredicted,
			.occurrences = occurrences_of(sample->event->group, info.occurrences),
		};
	}
}
