/* From perf's branch filters to the hardware's. */
#include "driver/branch_filter.h"

#include "arch/lbr.h"

#define OPTIONS \
	(BRANCH_USER | BRANCH_NO_FLAGS | BRANCH_NO_CYCLES | BRANCH_SAVE_TYPE | BRANCH_COUNTERS)
#define CALLS (LBR_KEEP_CALL | LBR_KEEP_INDIRECT_CALL)

/* System calls and interrupts count as calls, and their returns as returns. */
static const struct class_word {
	uint32_t filter;
	uint8_t classes;
} class_words[] = {
	{ BRANCH_ANY, LBR_KEEP_ALL },
	{ BRANCH_ANY_CALL, CALLS | LBR_KEEP_OTHER },
	{ BRANCH_ANY_RETURN, LBR_KEEP_RETURN | LBR_KEEP_OTHER },
	{ BRANCH_INDIRECT_CALL, LBR_KEEP_INDIRECT_CALL },
	{ BRANCH_CONDITIONAL, LBR_KEEP_CONDITIONAL },
	{ BRANCH_CALL_STACK, CALLS | LBR_KEEP_RETURN },
	{ BRANCH_INDIRECT_JUMP, LBR_KEEP_INDIRECT_JUMP },
	{ BRANCH_CALL, LBR_KEEP_CALL },
	{ 0 },
};

unsigned branch_filter_classes(uint64_t filter)
{
	unsigned classes = 0;

	for (const struct class_word *word = class_words; word->filter; word++)
		if (filter & word->filter)
			classes |= word->classes;
	return classes;
}

enum driver_status branch_filter_check(const struct cpu *cpu, uint64_t filter)
{
	uint64_t supported = OPTIONS;

	for (const struct class_word *word = class_words; word->filter; word++)
		supported |= word->filter;

	if (filter & ~supported)
		return DRIVER_UNSUPPORTED_FILTER;
	if (!branch_filter_classes(filter) && !(filter & BRANCH_COUNTERS))
		return DRIVER_FILTER_WITHOUT_CLASS;
	if (filter & BRANCH_COUNTERS && !cpu->logging_counters)
		return DRIVER_NO_BRANCH_COUNTERS;
	if (!(filter & BRANCH_CALL_STACK))
		return DRIVER_OK;
	if (!cpu->lbr_has_call_stack)
		return DRIVER_NO_CALL_STACK;
	if (filter & BRANCH_COUNTERS)
		return DRIVER_LOGS_WITH_CALL_STACK;
	return filter & ~(OPTIONS | BRANCH_CALL_STACK) ? DRIVER_CALL_STACK_WITH_CLASS : DRIVER_OK;
}

/* Neither register is ever 0: one has a bit set to keep ring 3, the other to drop ring 0. */
uint64_t branch_filter_claim(const struct cpu *cpu, uint64_t filter)
{
	unsigned classes = branch_filter_classes(filter);
	bool call_stack = filter & BRANCH_CALL_STACK;
	const union lbr_control control = {
		.enable = 1, .user = 1, .call_stack = call_stack, .classes = classes
	};
	const union lbr_select select = {
		.kernel = 1,
		.conditional = !(classes & LBR_KEEP_CONDITIONAL),
		.call = !(classes & LBR_KEEP_CALL),
		.indirect_call = !(classes & LBR_KEEP_INDIRECT_CALL),
		.returns = !(classes & LBR_KEEP_RETURN),
		.indirect_jump = !(classes & LBR_KEEP_INDIRECT_JUMP),
		.jump = !(classes & LBR_KEEP_JUMP),
		.other = !(classes & LBR_KEEP_OTHER),
		.call_stack = call_stack,
	};

	if (!classes)
		return 0;
	return cpu->lbr_format == LBR_FORMAT_ARCHITECTURAL ? control.raw : select.raw;
}
