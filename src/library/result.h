/* The answer to counting, measuring and reading. */
#ifndef SKIDLESS_LIBRARY_RESULT_H
#define SKIDLESS_LIBRARY_RESULT_H

#include <skidless.h>
#include <stdio.h>

/* Starts the warning for code that ran natively. */
#define RESULT_GAP "not measured: what ran natively: "

struct skidless_result {
	struct skidless_summary summary;
	const struct skidless_total *totals;
	size_t nr_totals;
};

/* A null summary.warnings stands for none. */
void result_send(const struct skidless_result *result, FILE *caller);

#endif
