#include "perfdata/read/hybrid.h"

#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK)

/* What must be equal for two events to share a table. Precision may differ between cores. */
struct merge_key {
	const char *name; /* without PMU and modifiers */
	uint64_t rings, stack_fields, branch_filter;
};

struct occurrences {
	struct {
		struct merge_key merge_key;
		const char *pmu;
		uint64_t pmu_type;
	} key;
	uint64_t count;
};

/* An event that was asked for twice is there twice for each PMU; each is merged on its own. */
struct first_event {
	struct {
		struct merge_key merge_key;
		uint64_t occurrence;
	} key;
	const struct recorded_event *event;
};

/* Of the PMU that @name starts with, if that is a type of core's; or 0. */
static int core_length(const char *name)
{
	static const char *const families[] = { "cpu_", "armv", "apple_" };
	const char *slash = strchr(name, '/');

	for (size_t i = 0; slash && i < ARRAY_SIZE(families); i++)
		if (!strncmp(name, families[i], strlen(families[i])))
			return (int)(slash - name);
	return 0;
}

const char *hybrid_common_name(struct strings *names, const char *name)
{
	const char *terms = name + core_length(name) + 1, *modifiers;
	int length;

	if (!core_length(name))
		return name;
	if (strpbrk(terms, "=,"))
		return strings_format(names, "cpu/%s", terms);
	length = (int)strcspn(terms, "/");
	modifiers = terms + length + !!terms[length];
	return strings_format(names, "%.*s%s%s", length, terms,
			      *modifiers && !strchr(terms, ':') ? ":" : "", modifiers);
}

static struct merge_key merge_key_of(struct strings *names, const struct recorded_event *event)
{
	const int pmu_length = core_length(event->name);
	const char *name = event->name + pmu_length + !!pmu_length;

	return (struct merge_key){
		.name = strings_format(names, "%.*s", (int)strcspn(name, pmu_length ? ":/" : ""),
				       name),
		.rings = event->attr.exclude_user | event->attr.exclude_kernel << 1,
		.stack_fields = event->attr.sample_type & STACK_FIELDS,
		.branch_filter = event->attr.branch_sample_type & ~PERF_SAMPLE_BRANCH_HW_INDEX,
	};
}

/* A generic event says which PMU it is for, even where its name does not. 0 if it is for all. */
static uint64_t generic_pmu_type(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
		return 0;
	return attr->config >> PERF_PMU_TYPE_SHIFT;
}

static void merge_event(struct recorded_event *event, struct strings *names, struct table *seen,
			struct table *firsts)
{
	const struct occurrences on_pmu = {
		.key = { merge_key_of(names, event),
			 strings_format(names, "%.*s", core_length(event->name), event->name),
			 generic_pmu_type(&event->attr) }
	};
	struct occurrences *earlier = table_get(seen, &on_pmu.key);
	const struct first_event wanted = { .key = { on_pmu.key.merge_key, earlier->count++ } };
	struct first_event *first = table_get(firsts, &wanted.key);

	if (!first->event)
		first->event = event;
	event->merged_into = first->event->index;
}

void hybrid_merge(struct file_description *description, const bool *chosen)
{
	struct table seen = TABLE_OF(struct occurrences), firsts = TABLE_OF(struct first_event);

	for (size_t i = 0; i < description->events.count; i++) {
		struct recorded_event *event = &description->events.items[i];

		event->merged_into = i;
		if ((!chosen || chosen[i]) &&
		    (core_length(event->name) || generic_pmu_type(&event->attr)))
			merge_event(event, &description->names, &seen, &firsts);
	}
	table_free(&seen);
	table_free(&firsts);
}
