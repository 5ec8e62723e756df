/* The mean and spread of a number over repeated runs. */
#include "cli/stat/series.h"

#include <math.h>

void series_add(struct series *series, uint64_t value)
{
	double before = (double)series->count;

	if (series->count) {
		/* Welford's update. The subtraction is in integers, where nothing is rounded. */
		__int128 excess = (__int128)value * series->count - (__int128)series->sum;
		double distance = (double)excess / before;

		series->squares += distance * distance * before / (before + 1);
	}
	if (!series->count || value < series->min)
		series->min = value;
	if (value > series->max)
		series->max = value;
	series->sum += value;
	series->count++;
}

uint64_t series_mean(const struct series *series)
{
	return (series->sum + series->count / 2) / series->count;
}

double series_spread(const struct series *series)
{
	double count = (double)series->count;

	if (series->min == series->max)
		return 0;
	return 100 * sqrt(series->squares / (count - 1) / count) / ((double)series->sum / count);
}
