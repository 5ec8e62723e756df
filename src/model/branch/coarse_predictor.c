/*
 * Guesses that a path leads where the last one did that came after the same ones. A guess is a byte
 * of the target under a tag; one with another tag belongs to another history, and is let off. So
 * are returns, which a return stack would have got right.
 */
#include "model/branch/coarse_predictor.h"

#define HISTORY_SHIFT 3 /* for each path, so that the history has the last 11 */

void coarse_predictor_run(struct coarse_predictor *coarse_predictor,
			  struct simulated_batch *simulated)
{
	static const uint32_t limits[TRACE_NR_KINDS] = { [0 ... TRACE_RETURN - 1] = UINT8_MAX };
	const struct trace_step *steps = simulated->batch.steps;
	size_t count = simulated->batch.count;
	uint32_t history = coarse_predictor->history;
	uint32_t mispredicted = simulated->mispredicted[1] = coarse_predictor->is_mispredicted;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++) {
		uint16_t *prediction =
			&coarse_predictor->predictions[history >> (32 - PREDICTION_BITS)];
		uint32_t target = steps[i].target;
		uint32_t truth = (history & 0xff00) | (uint8_t)target;

		/* They differ, but only in the low byte. */
		mispredicted += (*prediction ^ truth) - 1 < limits[steps[i].path->taken];
		*prediction = truth;
		history = (history << HISTORY_SHIFT) + target * 0x9e3779b1;
		simulated->mispredicted[i + 2] = mispredicted;
	}
	coarse_predictor->history = history;
	coarse_predictor->is_mispredicted = mispredicted - simulated->mispredicted[count];
}
