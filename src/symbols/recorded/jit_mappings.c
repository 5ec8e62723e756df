#include "symbols/recorded/jit_mappings.h"

#include <stdlib.h>
#include <sys/param.h>

#include "perfdata/read/space.h"

#define LAST_MOMENT (UINT64_MAX - 1)

struct jit_mappings {
	struct recorded_space *space;
	bool has_times; /* otherwise a mapping's moment is its place in the dump */
	struct recorded_mapping items[];
};

struct jit_mappings *jit_mappings_new(const struct recorded_mapping *marker,
				      const struct jitdump *dump, const struct recording_info *info)
{
	const struct perf_event_attr *attr = &info->events->attr;
	struct jit_mappings *jit =
		memory_new(1, sizeof(*jit) + dump->codes.count * sizeof(*jit->items));
	uint64_t moment = 0;

	jit->space = recorded_space_new(NULL, 0);
	jit->has_times = dump->is_monotonic && attr->use_clockid &&
			 attr->clockid == CLOCK_MONOTONIC && attr->sample_type & PERF_SAMPLE_TIME;
	for (size_t i = 0; i < dump->codes.count; i++) {
		const struct jit_code *code = &dump->codes.items[i];
		struct recorded_mapping *mapping = &jit->items[i];

		/* Compiler threads may write their records a little out of order. */
		moment = jit->has_times ? MAX(moment, code->time) : i + 1;
		*mapping = *marker;
		mapping->start = code->start;
		mapping->end = MAX(code->start, code->start + code->size);
		mapping->offset = code->offset;
		mapping->moment = moment;
		recorded_space_add(jit->space, mapping);
	}
	return jit;
}

void jit_mappings_free(struct jit_mappings *jit)
{
	if (jit)
		recorded_space_free(jit->space);
	free(jit);
}

const struct recorded_mapping *jit_mappings_find(struct jit_mappings *jit, uint64_t address,
						 uint64_t moment, bool *is_guess)
{
	const struct recorded_mapping *found =
		recorded_space_find(jit->space, address, jit->has_times ? moment : LAST_MOMENT);

	*is_guess = found && !jit->has_times &&
		    recorded_space_find(jit->space, address, found->moment - 1);
	return found;
}

size_t jit_mappings_known(const struct jit_mappings *jit, uint64_t moment)
{
	return jit->has_times ? recorded_space_known(jit->space, moment) : 0;
}
