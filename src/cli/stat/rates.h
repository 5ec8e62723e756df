/* What one count says beside another: miss rates, and instructions per cycle. */
#ifndef SKIDLESS_CLI_STAT_RATES_H
#define SKIDLESS_CLI_STAT_RATES_H

#include "measure/request/result.h"

struct rate {
	const char *unit; /* NULL if there is no rate */
	double value;
};

/* The rate to show beside event @index. @counts has one for each event. */
struct rate rate_of(const struct event_list *events, const struct event_count *counts,
		    size_t index);

#endif
