/* Tables of named events. */
#include "events/named.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"

#define LAST_FIXED_UMASK 7

struct named_event *names_add(struct name_table *table, const char *name, const char *description,
			      struct event_encoding encoding)
{
	struct named_event event = {
		.name = memory_copy_string(name),
		.description = memory_copy_string(description),
		.encoding = encoding,
		.origin = table->origin,
	};

	/* perf shows Intel's names in lower case, and some of its own in capitals. */
	for (char *letter = event.name; table->origin != NAME_GENERIC && *letter; letter++)
		*letter = tolower(*letter);
	VECTOR_PUSH(table, event);
	return &table->items[table->count - 1];
}

const struct named_event *names_find(const struct name_table *table, struct word name)
{
	/* libpfm4 has one dot in a name, and underscores for Intel's further ones. */
	bool (*matches)(struct word, const char *) =
		table->origin == NAME_LIBPFM ? word_resembles : word_is;

	for (size_t i = 0; i < table->count; i++)
		if (matches(name, table->items[i].name))
			return &table->items[i];
	return NULL;
}

void names_free(struct name_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		free(table->items[i].name);
		free(table->items[i].description);
	}
	free(table->items);
}

uint64_t names_translate_fixed(const struct cpu *cpu, const char *name, uint64_t config)
{
	union event_select select = { .raw = config };
	uint64_t code = config & EVENT_CODE_MASK;

	if (select.event || !select.umask || select.umask > LAST_FIXED_UMASK)
		return config;
	/* To Linux 0x0100 is INST_RETIRED.PREC_DIST, so perf encodes INST_RETIRED.ANY as 0x00c0. */
	if (constraint_find(cpu->fixed_constraints, code, 0) &&
	    !word_is(word_of(name), "inst_retired.any"))
		return config;
	return (config ^ code) | cpu_fixed_code(select.umask - 1);
}
