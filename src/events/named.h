/* Events that have names, and tables of them. */
#ifndef SKIDLESS_EVENTS_NAMED_H
#define SKIDLESS_EVENTS_NAMED_H

#include <stdint.h>

#include "arch/cpu.h"
#include "events/words.h"

enum name_origin {
	NAME_GENERIC,
	NAME_LISTED,
	NAME_MODEL,
	NAME_LIBPFM,
	NR_NAME_ORIGINS,
};

/* What Intel's list says of an event's place; all zero for other events. */
struct listing {
	uint64_t counters, precise_counters;
	unsigned registers; /* a bit for each enum shared_register */
	bool taken_alone;
};

struct event_encoding {
	uint64_t config, config1;
	struct listing listing;
};

struct named_event {
	char *name;
	char *description;   /* may be empty */
	const char *refusal; /* why @encoding is of no use, or NULL */
	struct event_encoding encoding;
	enum name_origin origin;
};

struct name_table {
	struct named_event *items;
	size_t count, capacity;
	enum name_origin origin;
};

/* Copies both texts. The result is valid until the next call. */
struct named_event *names_add(struct name_table *table, const char *name, const char *description,
			      struct event_encoding encoding);
/* As word_is() compares, or NULL. */
const struct named_event *names_find(const struct name_table *table, struct word name);
void names_free(struct name_table *table);

/* Intel writes fixed counter m as event 0, umask m + 1. Gives the config that Linux takes. */
uint64_t names_translate_fixed(const struct cpu *cpu, const char *name, uint64_t config);

#endif
