#include "events/kind.h"

enum number_kind kind_of_number(struct number_origin origin)
{
	if (origin.is_scaled)
		return NUMBER_ESTIMATED;
	if (origin.is_measured)
		return NUMBER_MEASURED;
	if (origin.has_gaps)
		return NUMBER_ESTIMATED;
	return origin.meaning && origin.meaning->source == EVENT_RETIRED ? NUMBER_EXACT
									 : NUMBER_MODELLED;
}

const char *kind_name(enum number_kind kind)
{
	static const char *const names[] = {
		[NUMBER_MEASURED] = "measured",
		[NUMBER_EXACT] = "exact",
		[NUMBER_MODELLED] = "modelled",
		[NUMBER_ESTIMATED] = "estimated",
	};

	return names[kind];
}
