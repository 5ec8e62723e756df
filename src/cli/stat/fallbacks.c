/* What ran natively, as `stat --json` lists it. */
#include "base/clock.h"
#include "cli/stat/counts.h"
#include "cli/text.h"

static json_t *amounts_to_json(const struct engine_fallback *fallback)
{
	const char *bound = engine_time_bound_text(fallback->bound);

	return json_pack("{sI sf ss*}", "times", (json_int_t)fallback->times, "cpu_seconds",
			 (double)fallback->cpu_ns / SECOND, "cpu_bound", *bound ? bound : NULL);
}

static json_t *process_to_json(const struct engine_fallback *fallback)
{
	json_t *object = json_pack(
		"{so? so ss* ss}", "pid", fallback->pid ? json_integer(fallback->pid) : NULL,
		"name", text_to_json(fallback->pid ? fallback->name : NULL), "call", fallback->call,
		"message", engine_fallback_describe(fallback).text);

	json_object_update_new(object, amounts_to_json(fallback));
	return object;
}

/* Returns NULL if nothing ran natively for that cause. */
static json_t *cause_to_json(const struct engine_fallbacks *fallbacks, enum fallback_cause cause)
{
	struct engine_fallback sum = { 0 };
	json_t *processes = json_array(), *object;

	for (size_t i = 0; i < fallbacks->count; i++) {
		if (fallbacks->items[i].cause != cause)
			continue;
		engine_fallback_merge(&sum, &fallbacks->items[i]);
		json_array_append_new(processes, process_to_json(&fallbacks->items[i]));
	}
	if (!sum.times) {
		json_decref(processes);
		return NULL;
	}
	object = json_pack("{ss}", "reason", fallback_cause_text(cause));
	json_object_update_new(object, amounts_to_json(&sum));
	json_object_set_new(object, "processes", processes);
	return object;
}

json_t *counts_fallbacks_to_json(const struct engine_fallbacks *fallbacks)
{
	json_t *list = json_array();

	for (enum fallback_cause cause = 0; cause < NR_FALLBACK_CAUSES; cause++) {
		json_t *object = cause_to_json(fallbacks, cause);

		if (object)
			json_array_append_new(list, object);
	}
	return list;
}
