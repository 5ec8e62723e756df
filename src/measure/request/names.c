/* Names are compared as those of events are, so case and spaces around them do not matter. */
#include "measure/request/names.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "events/words.h"

struct cpu_names names_of_cpus(void)
{
	struct cpu_names names;
	size_t length = 0;

	for (const struct cpu *cpu = cpus; cpu->name; cpu++) {
		length += snprintf(names.text + length, sizeof(names.text) - length, "%s%s",
				   length ? ", " : "", cpu->name);
		assert(length < sizeof(names.text));
	}
	return names;
}

const struct cpu *names_find_cpu(const char *name, struct error *error)
{
	for (const struct cpu *cpu = cpus; cpu->name; cpu++)
		if (word_is(word_of(name), cpu->name))
			return cpu;
	error_set(error, "unknown model '%s'; choose from %s", name, names_of_cpus().text);
	return NULL;
}

const struct isa *names_find_isa(const char *name, struct error *error)
{
	for (const struct isa *isa = isas; isa->name; isa++)
		if (word_is(word_of(name), isa->name))
			return isa_check_host(isa, error) ? NULL : isa;
	error_set(error, "the ISA must be x86-64-v2, x86-64-v3 or x86-64-v4, not '%s'", name);
	return NULL;
}

const char *names_event_lists(const char *given)
{
	const char *variable = getenv(LISTS_VARIABLE);

	return given ?: variable && *variable ? variable : NULL;
}
