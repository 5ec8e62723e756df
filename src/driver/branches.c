/* Branch stacks from the architectural LBR: the hardware's filter, and the software's after it. */
#include "driver/internal.h"

#define OPTIONS (BRANCH_USER | BRANCH_NO_FLAGS | BRANCH_NO_CYCLES | BRANCH_SAVE_TYPE)

/* System calls and interrupts count as calls, and their returns as returns. */
static const struct class_word {
	uint32_t filter;
	uint8_t classes;
} class_words[] = {
	{ BRANCH_ANY, LBR_KEEP_ALL },
	{ BRANCH_ANY_CALL, LBR_KEEP_CALL | LBR_KEEP_INDIRECT_CALL | LBR_KEEP_OTHER },
	{ BRANCH_ANY_RETURN, LBR_KEEP_RETURN | LBR_KEEP_OTHER },
	{ BRANCH_INDIRECT_CALL, LBR_KEEP_INDIRECT_CALL },
	{ BRANCH_CONDITIONAL, LBR_KEEP_CONDITIONAL },
	{ BRANCH_INDIRECT_JUMP, LBR_KEEP_INDIRECT_JUMP },
	{ BRANCH_CALL, LBR_KEEP_CALL },
	{ 0 },
};

unsigned driver_lbr_classes(uint64_t filter)
{
	unsigned classes = 0;

	for (const struct class_word *word = class_words; word->filter; word++)
		if (filter & word->filter)
			classes |= word->classes;
	return classes;
}

enum driver_status branches_check(const struct driver *driver, uint64_t filter)
{
	unsigned classes = driver_lbr_classes(filter);
	uint64_t supported = OPTIONS;

	for (const struct class_word *word = class_words; word->filter; word++)
		supported |= word->filter;

	if (!driver->lbr_depth)
		return DRIVER_NO_LBR;
	if (filter & ~supported)
		return DRIVER_UNSUPPORTED_FILTER;
	if (!classes)
		return DRIVER_FILTER_WITHOUT_CLASS;
	if (driver->lbr_classes && driver->lbr_classes != classes)
		return DRIVER_FILTER_CONFLICT;
	return DRIVER_OK;
}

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
