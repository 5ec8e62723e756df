/* The provenance of a number. It is derived and named only here. */
#ifndef SKIDLESS_EVENTS_KIND_H
#define SKIDLESS_EVENTS_KIND_H

#include <stdbool.h>

#include "arch/meaning.h"

enum number_kind {
	NUMBER_MEASURED,
	NUMBER_EXACT,
	NUMBER_MODELLED,
	NUMBER_ESTIMATED,
};

struct number_origin {
	const struct event_meaning *meaning; /* on the model; NULL if it is not known */
	bool is_measured;		     /* by the hardware or the kernel, which see all code */
	bool is_scaled;			     /* up from turns on a counter, or from windows */
	bool has_gaps; /* the model did not see some code, which ran natively */
};

enum number_kind kind_of_number(struct number_origin origin);
const char *kind_name(enum number_kind kind);

#endif
