/* Branch stacks from the architectural LBR: the hardware's filter, and the software's after it. */
#include "driver/internal.h"

void branches_start(struct driver *driver)
{
	union lbr_control control = { .enable = 1, .user = 1, .classes = driver->lbr_classes };

	write_msr(driver, MSR_LBR_DEPTH, driver->lbr_depth);
	write_msr(driver, MSR_DEBUG_CONTROL,
		  read_msr(driver, MSR_DEBUG_CONTROL) | DEBUG_FREEZE_LBR_ON_PMI);
	write_msr(driver, MSR_LBR_CONTROL, control.raw);
}

void branches_stop(struct driver *driver)
{
	write_msr(driver, MSR_LBR_CONTROL, 0);
	write_msr(driver, MSR_DEBUG_CONTROL,
		  read_msr(driver, MSR_DEBUG_CONTROL) & ~DEBUG_FREEZE_LBR_ON_PMI);
}

unsigned branches_read(struct driver *driver, struct lbr_entry entries[LBR_MAX_DEPTH])
{
	unsigned count;

	for (count = 0; count < driver->lbr_depth; count++) {
		entries[count].from = read_msr(driver, MSR_LBR_FROM0 + count);
		if (!entries[count].from)
			break;
		entries[count].to = read_msr(driver, MSR_LBR_TO0 + count);
		entries[count].info.raw = read_msr(driver, MSR_LBR_INFO0 + count);
	}
	return count;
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

void branches_filter(const struct driver *driver, uint64_t filter, const struct lbr_entry *entries,
		     unsigned count, struct driver_sample *sample)
{
	bool flags = driver->lbr_has_mispredict && !(filter & BRANCH_NO_FLAGS);
	bool cycles = !(filter & BRANCH_NO_CYCLES);

	sample->nr_branches = 0;
	if (!filter)
		return;
	for (const struct lbr_entry *entry = entries; entry < entries + count && entry->from;
	     entry++) {
		if (!is_wanted(filter, entry))
			continue;
		sample->branches[sample->nr_branches++] = (struct driver_branch){
			.from = entry->from,
			.to = entry->to,
			.cycles = cycles && entry->info.cycles_valid ? entry->info.cycles : 0,
			.type = entry->info.type,
			.predicted = flags && !entry->info.mispredicted,
			.mispredicted = flags && entry->info.mispredicted,
		};
	}
}
