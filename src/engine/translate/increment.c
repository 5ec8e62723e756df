/* Adds up the events of instructions. */
#include "engine/translate/increment.h"

#include <string.h>

static void add_kinds(struct increment *increment, unsigned kinds, int amount)
{
	for (; kinds; kinds &= kinds - 1) {
		int8_t *count = &increment->of[__builtin_ctz(kinds)];

		*count = (int8_t)(*count + amount);
	}
}

struct increment increment_between(const struct trace_insn *insns, struct counted from,
				   struct counted to)
{
	struct increment increment = { 0 };

	for (unsigned i = from.insns; i < to.insns; i++)
		add_kinds(&increment, insns[i].kinds, 1);
	for (unsigned i = to.insns; i < from.insns; i++)
		add_kinds(&increment, insns[i].kinds, -1);
	add_kinds(&increment, TRACE_BIT(TRACE_COND_TAKEN), to.as_taken - from.as_taken);
	add_kinds(&increment, TRACE_BIT(TRACE_COND_NOT_TAKEN), from.as_taken - to.as_taken);
	return increment;
}

int increment_sum(const struct increment *increment, unsigned kinds)
{
	int sum = 0;

	for (; kinds; kinds &= kinds - 1)
		sum += increment->of[__builtin_ctz(kinds)];
	return sum;
}

struct trace_path increment_path(uint64_t start, const struct trace_insn *insns,
				 const uint16_t *untaken, unsigned count, bool taken)
{
	unsigned branch = insns[count - 1].kinds & TRACE_BRANCH_KINDS;
	struct counted all = { count, taken && branch == TRACE_BIT(TRACE_COND_NOT_TAKEN) };
	struct increment increment = increment_between(insns, (struct counted){ 0 }, all);
	struct trace_path path = {
		.start = start,
		.insns = insns,
		.untaken = untaken,
		.taken = TRACE_INSTRUCTION,
		.last = insns[count - 1].offset,
		.size = insns[count].offset,
	};

	memcpy(path.counts, increment.of, sizeof(path.counts));
	for (unsigned i = 0; i < count; i++)
		path.nr_memrefs += insns[i].nr_memrefs;
	if (taken)
		path.taken = all.as_taken ? TRACE_COND_TAKEN : __builtin_ctz(branch);
	return path;
}
