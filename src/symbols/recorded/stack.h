/* The call stack of a sample, from its call chain or its LBR call stack. */
#ifndef SKIDLESS_SYMBOLS_RECORDED_STACK_H
#define SKIDLESS_SYMBOLS_RECORDED_STACK_H

#include "perfdata/read/recording.h"

/* Addresses, innermost first. Zero is empty, and free(stack.items) releases it. */
struct stack {
	uint64_t *items;
	size_t count, capacity;
};

/* Whether the event's branch stacks are call stacks. */
bool stack_is_in_branches(const struct recorded_event *event);
/* Whether the sample's LBR call stack is from after its instruction, as a precise one's is. */
bool stack_follows_instruction(const struct recorded_sample *sample);
/*
 * Replaces what @stack holds. It gets at least one frame, and a caller's lies within the caller.
 * @has_returned says that the stack follows the instruction, and that this is a return.
 */
void stack_read(struct stack *stack, const struct recorded_sample *sample, bool has_returned);

#endif
