/* The events of a CPU that the model produces: Intel's names, their codes, what they count. */
#ifndef SKIDLESS_ARCH_MEANING_H
#define SKIDLESS_ARCH_MEANING_H

#include <stdint.h>

/* Only EVENT_RETIRED is exact. The others are modelled. */
enum event_source {
	EVENT_RETIRED,
	EVENT_MISPREDICTED,
};

/* A table ends with a row whose name is NULL. The first of equal rows is the usual one. */
struct event_meaning {
	const char *name; /* in lower case */
	uint64_t config;
	enum event_source source;
	uint16_t kinds; /* it counts instructions of any of these kinds (enum trace_kind) */
};

#endif
