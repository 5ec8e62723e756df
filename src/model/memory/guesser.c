/*
 * Guesses that a path leads where the last one did that came after the same ones. A guess is a byte
 * of the target under a tag; one with another tag belongs to another history, and is let off. So
 * are returns, which a return stack would have got right.
 */
#include "model/memory/guesser.h"

#define HISTORY_SHIFT 3 /* for each path, so that the history has the last 11 */

void guesser_run(struct guesser *guesser, struct passage *passage)
{
	static const uint32_t limits[TRACE_NR_KINDS] = { [0 ... TRACE_RETURN - 1] = UINT8_MAX };
	const struct trace_step *steps = passage->batch.steps;
	size_t count = passage->batch.count;
	uint32_t history = guesser->history;
	uint32_t surprises = passage->surprises[1] = guesser->is_surprised;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++) {
		uint16_t *guess = &guesser->guesses[history >> (32 - GUESS_BITS)];
		uint32_t target = steps[i].target;
		uint32_t truth = (history & 0xff00) | (uint8_t)target;

		/* They differ, but only in the low byte. */
		surprises += (*guess ^ truth) - 1 < limits[steps[i].path->taken];
		*guess = truth;
		history = (history << HISTORY_SHIFT) + target * 0x9e3779b1;
		passage->surprises[i + 2] = surprises;
	}
	guesser->history = history;
	guesser->is_surprised = surprises - passage->surprises[count];
}
