/*
 * Predicts that a path leads where it did the last time that it had the same history. An entry is
 * the low byte of the target under a tag. Another tag means that the entry was trained on a
 * different history, so it is not charged. Nor are returns, which a return stack would get right.
 */
#include "model/branch/predictor.h"

#define HISTORY_SHIFT	   3 /* for each path, so that the history has the last 11 */
#define HISTORY_MULTIPLIER 0x9e3779b1

void coarse_predictor_run(struct coarse_predictor *predictor, const struct trace_step *steps,
			  size_t count, uint32_t *totals)
{
	static const uint32_t limits[TRACE_NR_KINDS] = { [0 ... TRACE_RETURN - 1] = UINT8_MAX };
	uint32_t history = predictor->history, total = totals[1] = predictor->is_mispredicted;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++) {
		uint16_t *entry = &predictor->entries[history >> (32 - COARSE_BITS)];
		uint32_t target = steps[i].target;
		uint32_t actual = (history & 0xff00) | (uint8_t)target;

		/* A difference from 1 to 255 means the same tag and another target. */
		total += (*entry ^ actual) - 1 < limits[steps[i].path->taken];
		*entry = actual;
		history = (history << HISTORY_SHIFT) + target * HISTORY_MULTIPLIER;
		totals[i + 2] = total;
	}
	predictor->history = history;
	predictor->is_mispredicted = total - totals[count];
}
