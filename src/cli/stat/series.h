/* The mean and spread of a number over repeated runs, in constant memory. */
#ifndef SKIDLESS_CLI_STAT_SERIES_H
#define SKIDLESS_CLI_STAT_SERIES_H

#include <stdint.h>

/* Zero is empty. */
struct series {
	uint64_t count, min, max;
	unsigned __int128 sum; /* exact, so that equal runs have that very number as their mean */
	double squares;	       /* the sum of squared distances from the mean */
};

void series_add(struct series *series, uint64_t value);
/* To the nearest whole number. The series must not be empty. */
uint64_t series_mean(const struct series *series);
/* The standard error of the mean as a percentage of it, which is what perf shows after "+-". */
double series_spread(const struct series *series);

#endif
