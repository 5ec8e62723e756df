/* A recording as a result: the sums of its periods, by event and by function. */
#include "cli/diff/input.h"
#include "profile/profile.h"

static void read_traits(const struct recording_info *info, struct strings *names,
			const char **traits)
{
	traits[TRAIT_FORM] = "samples from a recording";
	traits[TRAIT_REGIONS] = info->has_regions ? "entered" : WHOLE_RUN;
	if (!info->modelled) {
		traits[TRAIT_KIND] = info->cpu ? "measured" : NULL;
		return;
	}
	traits[TRAIT_KIND] = info->estimated ? "estimated" : "modelled";
	traits[TRAIT_CPU] = strings_add(names, info->model);
	traits[TRAIT_CACHES] = info->caches ? strings_add(names, info->caches) : NULL;
	traits[TRAIT_ISA] = strings_add(names, info->isa ?: HOST_ISA);
}

static const char *ring_of(const struct perf_event_attr *attr)
{
	if (attr->exclude_user)
		return attr->exclude_kernel ? "neither user nor kernel" : "kernel";
	return attr->exclude_kernel ? "user" : "user and kernel";
}

/* perf adds such an event only to follow mappings and names. */
static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

static struct result_event read_event(const struct profile *profile,
				      const struct profile_event *from, struct strings *names)
{
	struct result_event event = {
		.name = strings_add(names, from->name),
		.traits = { [TRAIT_KIND] = from->kind, [TRAIT_RING] = ring_of(&from->event->attr) },
		.is_counted = true,
		.amount = { from->total.period, from->total.samples },
		.functions = TABLE_OF(struct result_function),
	};

	TABLE_FOR_EACH(struct profile_hit, hit, &from->hits) {
		struct code_function function = code_function(&profile->code, hit->key.code);
		struct function_name key = { strings_add(names, function.name ?: UNKNOWN_NAME),
					     strings_add(names, function.library) };
		struct result_function *row = table_get(&event.functions, &key);

		row->amount.total += hit->weight.period;
		row->amount.samples += hit->weight.samples;
	}
	return event;
}

void diff_read_recording(struct input *input, struct strings *names, struct result *result)
{
	struct profile profile;
	bool has_weight = false;

	profile_build(&profile, &input->resolver, 0);
	read_traits(input_info(input), names, result->traits);
	for (size_t i = 0; i < profile.nr_events; i++) {
		const struct recorded_event *event = profile.events[i].event;

		if (is_dummy(&event->attr) || !input->selection.events[i] ||
		    event->merged_into != i)
			continue;
		VECTOR_PUSH(&result->events, read_event(&profile, &profile.events[i], names));
		has_weight |= profile.events[i].total.period > 0;
	}
	profile_free(&profile);
	if (!has_weight)
		VECTOR_PUSH(&result->gaps, "there are no samples to compare");
	for (size_t i = 0; i < input_info(input)->nr_gaps; i++)
		comparison_note_native(result, names, input_info(input)->gaps[i]);
	input->has_shown_gaps = true;
	if (input_info(input)->lost)
		VECTOR_PUSH(&result->gaps, "the totals lack the records that were lost");
	if (recording_damage(input->resolver.recording))
		VECTOR_PUSH(&result->gaps, "the totals lack the damaged part");
}
