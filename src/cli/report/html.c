/* Gathers the views of a recording into the Report that views/html/types.js describes. */
#include <sys/param.h>
#include <sys/stat.h>

#include "cli/report/report.h"
#include "cli/text.h"
#include "cli/text_file.h"
#include "views/html/flame.h"
#include "views/html/heat.h"
#include "views/html/page.h"
#include "views/text.h"

/* These bound the page's size. Events share the rows and the frames. */
#define MAX_EVENTS	32
#define MAX_ROWS	3000
#define MAX_FRAMES	40000
#define MAX_MEMORY_ROWS 500
#define MAX_CACHE_LINES 50
#define MAX_WORDS	100
#define MAX_WARNINGS	5

struct gathering {
	struct input *input;
	json_t *warnings;
	struct heat_sources sources;
};

static void warn(struct gathering *page, const char *text)
{
	json_array_append_new(page->warnings, text_to_json(text));
}

#define WARN(page, ...) warn(page, strings_format(&(page)->input->resolver.names, __VA_ARGS__))

static json_t *profile_to_json(struct gathering *page, const struct profile *profile,
			       const struct profile_event *event, size_t nr_events)
{
	const struct view view = { profile, event, MAX_ROWS / nr_events };
	json_t *json = view_event(event);

	json_object_set_new(json, "functions", view_functions(&view, VIEW_BY_FUNCTION));
	json_object_set_new(json, "lines",
			    view_functions(&view, VIEW_BY_FUNCTION | VIEW_BY(VIEW_LINE)));
	json_object_set_new(json, "libraries", view_functions(&view, VIEW_BY(VIEW_LIBRARY)));
	json_object_set_new(json, "heat", heat_to_json(&view, &page->sources));
	if (profile_has_stacks(event->event))
		json_object_set_new(json, "flame", flame_to_json(event, MAX_FRAMES / nr_events));
	if (profile_has_branches(event->event))
		json_object_set_new(json, "branches",
				    view_branches(&view, VIEW_BY_ADDRESS, VIEW_BY_ADDRESS));
	if (profile_has_blocks(event->event))
		json_object_set_new(json, "blocks", view_blocks(&view));
	return json;
}

static json_t *profiles_to_json(struct gathering *page)
{
	json_t *profiles = json_array();
	struct profile profile;
	size_t sampled = 0;

	profile_build(&profile, &page->input->resolver,
		      PROFILE_STACKS | PROFILE_BRANCHES | PROFILE_BLOCKS);
	for (size_t i = 0; i < profile.nr_events; i++)
		sampled += profile.events[i].total.samples > 0;
	for (size_t i = 0; i < profile.nr_events && json_array_size(profiles) < MAX_EVENTS; i++)
		if (profile.events[i].total.samples)
			json_array_append_new(profiles,
					      profile_to_json(page, &profile, &profile.events[i],
							      MIN(sampled, MAX_EVENTS)));
	if (!sampled)
		warn(page, "There are no samples to show.");
	if (sampled > MAX_EVENTS)
		WARN(page, "This page has %d of %zu events; choose others with -e.", MAX_EVENTS,
		     sampled);
	profile_free(&profile);
	return profiles;
}

/* Cuts the arrays of @object. Beside one that was NAME and longer, total_NAME has its length. */
static void cut_arrays(struct gathering *page, json_t *object, size_t limit)
{
	json_t *totals = json_object(), *array;
	const char *name;

	json_object_foreach(object, name, array) {
		if (json_array_size(array) > limit)
			json_object_set_new(
				totals,
				strings_format(&page->input->resolver.names, "total_%s", name),
				json_integer(json_array_size(array)));
		while (json_array_size(array) > limit)
			json_array_remove(array, json_array_size(array) - 1);
	}
	json_object_update_new(object, totals);
}

static void add_memory(struct gathering *page, json_t *report)
{
	json_t *memory = mem_report_json(page->input), *sharing = c2c_report_json(page->input);
	json_t *line;
	size_t index;

	cut_arrays(page, json_object_get(memory, "loads"), MAX_MEMORY_ROWS);
	cut_arrays(page, json_object_get(memory, "stores"), MAX_MEMORY_ROWS);
	cut_arrays(page, sharing, MAX_CACHE_LINES);
	json_array_foreach(json_object_get(sharing, "lines"), index, line)
		cut_arrays(page, line, MAX_MEMORY_ROWS);
	json_object_set_new(report, "memory", memory);
	json_object_set_new(report, "sharing", sharing);
}

static bool has_memory_event(const struct recording_info *info)
{
	for (size_t i = 0; i < info->nr_events; i++)
		if (info->events[i].attr.sample_type & PERF_SAMPLE_DATA_SRC)
			return true;
	return false;
}

/* The page outlives the terminal on which these are printed. */
static void add_warnings(struct gathering *page)
{
	const struct resolver *resolver = &page->input->resolver;
	const uint64_t lost = input_info(page->input)->lost;
	size_t nameless = 0;

	if (recording_damage(resolver->recording))
		WARN(page, "%s; this page has what could be read.",
		     recording_damage(resolver->recording));
	if (lost)
		WARN(page, "The recorder lost %s records.", text_group_digits(lost).text);
	for (size_t i = 0; i < input_info(page->input)->nr_gaps; i++)
		WARN(page, "The samples miss what ran natively: %s.",
		     input_info(page->input)->gaps[i]);
	if (page->input->selection.has_refused)
		warn(page, "Filters have left out some of the recording's samples.");
	TABLE_FOR_EACH(struct resolved_file, file, &resolver->files) {
		const char *problem = resolver_problem(&page->input->resolver, file);

		if (problem && nameless++ < MAX_WARNINGS)
			WARN(page, "%s.", problem);
		if (file->status == BINARY_CHANGED && nameless++ < MAX_WARNINGS)
			WARN(page, "%s has changed since the recording, so it gives no names.",
			     file->key.path);
		if (file->status == BINARY_DOUBTFUL && nameless++ < MAX_WARNINGS)
			WARN(page,
			     "%s seems to have changed since the recording, so it gives no names.",
			     file->key.path);
		if (file->status == BINARY_MISSING && file->has_code && nameless++ < MAX_WARNINGS)
			WARN(page, "%s cannot be read, so it gives no names.", file->key.path);
	}
	if (nameless > MAX_WARNINGS)
		WARN(page, "%zu more files give no names.", nameless - MAX_WARNINGS);
}

static json_t *facts_to_json(const struct recording_info *info)
{
	json_t *words = json_array();

	for (size_t i = 0; i < MIN(info->nr_words, MAX_WORDS); i++)
		json_array_append_new(words, text_to_json(info->command_line[i]));
	if (info->nr_words > MAX_WORDS)
		json_array_append_new(words, json_string("..."));
	return json_pack("{so so so so so so ss}", "Command", words, "CPU ID",
			 text_to_json(info->cpuid), "Host", text_to_json(info->hostname), "Kernel",
			 text_to_json(info->os_release), "Architecture", text_to_json(info->arch),
			 "Recorder", text_to_json(info->version), "This page",
			 "skidless " SKIDLESS_VERSION);
}

static json_t *gather(struct input *input)
{
	struct gathering page = { .input = input, .warnings = json_array() };
	json_t *report = json_object();

	heat_sources_init(&page.sources);
	json_object_set_new(report, "profiles", profiles_to_json(&page));
	json_object_set(report, "sources", page.sources.texts);
	heat_sources_free(&page.sources);
	if (has_memory_event(input_info(input)))
		add_memory(&page, report);
	add_warnings(&page);
	json_object_set_new(report, "warnings", page.warnings);
	json_object_set_new(report, "facts", facts_to_json(input_info(input)));
	json_object_update_new(report, input_origin_to_json(input));
	return report;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int report_html(struct input *input, const char *path, struct error *error)
{
	struct text_file file = { 0 };
	int result;

	if (is_same_file(path, input_info(input)->name))
		return error_set(error, "--html %s would replace the recording; name it with -i",
				 path);
	result = text_file_open(&file, path, error);
	if (!result) {
		json_t *report = gather(input);

		page_write(file.stream, report);
		json_decref(report);
		result = text_file_commit(&file, error);
	}
	text_file_close(&file);
	return result;
}
