/* Joins a sample's own address, its call chain and its LBR call stack. */
#include "symbols/recorded/stack.h"

#include "base/memory.h"
#include "symbols/recorded/code.h"

bool stack_is_in_branches(const struct recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/*
 * After each marker of a context comes the address at which that was interrupted, and then return
 * addresses, which may lie just past their function. In the sample's own context the first is left
 * out, as the sample says it more precisely. Returns whether it met an address in user mode.
 */
static bool read_chain(struct stack *stack, struct recorded_words chain, bool in_user,
		       bool wants_user_callers)
{
	bool is_user = in_user, is_return = false;

	for (size_t i = 0; i < chain.count; i++) {
		const uint64_t word = chain.items[i];

		if (word >= PERF_CONTEXT_MAX) {
			is_user = word == PERF_CONTEXT_USER;
			is_return = false;
		} else if (is_user && is_return && !wants_user_callers) {
			break;
		} else if (word) {
			if (is_return || is_user != in_user)
				VECTOR_PUSH(stack, word - is_return);
			is_return = true;
		}
	}
	return is_user && is_return;
}

/* A precise sample's LBR call stack is from after its instruction, even a call or a return. */
static bool is_precise(const struct recorded_sample *sample)
{
	return sample->misc & PERF_RECORD_MISC_EXACT_IP;
}

void stack_read(struct stack *stack, struct resolver *resolver,
		const struct recorded_sample *sample)
{
	const size_t nr_calls = stack_is_in_branches(sample->event) ? sample->nr_branches : 0;
	const bool in_user =
		(sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	const bool has_returned =
		nr_calls && is_precise(sample) &&
		code_is_return(resolver, code_number(resolver, sample, sample->ip));
	const bool has_called =
		nr_calls && is_precise(sample) && sample->branches[0].from == sample->ip;
	bool has_user_frame;

	stack->count = 0;
	VECTOR_PUSH(stack, sample->ip);
	has_user_frame = read_chain(stack, sample->callchain, in_user, !nr_calls);
	/* A return has popped its entry. The newest one left targets the caller. */
	if (nr_calls && (in_user ? has_returned : !has_user_frame))
		VECTOR_PUSH(stack, sample->branches[0].to);
	for (size_t i = has_called; i < nr_calls; i++)
		if (sample->branches[i].from)
			VECTOR_PUSH(stack, sample->branches[i].from);
}
