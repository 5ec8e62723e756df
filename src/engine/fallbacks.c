/* The bounded list of what ran natively, and its wording. */
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "engine/engine.h"

static bool is_same(const struct engine_fallback *a, const struct engine_fallback *b)
{
	return a->pid == b->pid && a->cause == b->cause && !strcmp(a->name, b->name);
}

static bool goes_before(const struct engine_fallback *a, const struct engine_fallback *b)
{
	return !a->pid != !b->pid ? a->pid : a->cpu_ns > b->cpu_ns;
}

void engine_fallback_merge(struct engine_fallback *sum, const struct engine_fallback *term)
{
	sum->times += term->times;
	sum->cpu_ns += term->cpu_ns;
	sum->bound = MAX(sum->bound, term->bound);
	sum->call = sum->call ?: term->call;
}

static void insert(struct engine_fallbacks *list, const struct engine_fallback *fallback)
{
	struct engine_fallback *items = list->items;
	size_t i = 0;

	while (i < list->count && !is_same(&items[i], fallback))
		i++;
	if (i == list->count)
		items[list->count++] = *fallback;
	else
		engine_fallback_merge(&items[i], fallback);
	for (; i && goes_before(&items[i], &items[i - 1]); i--) {
		struct engine_fallback moved = items[i];

		items[i] = items[i - 1];
		items[i - 1] = moved;
	}
}

void engine_fallbacks_add(struct engine_fallbacks *list, const struct engine_fallback *fallback)
{
	struct engine_fallback *excess = &list->items[ENGINE_NAMED_FALLBACKS];
	struct engine_fallback least;

	insert(list, fallback);
	if (list->count <= ENGINE_NAMED_FALLBACKS || !excess->pid)
		return;
	least = *excess;
	list->count--;
	memmove(excess, excess + 1, (list->count - ENGINE_NAMED_FALLBACKS) * sizeof(*excess));
	least.pid = 0;
	least.name[0] = '\0';
	insert(list, &least);
}

const char *engine_time_bound_text(enum engine_time_bound bound)
{
	static const char *const texts[] = {
		[ENGINE_TIME_EXACT] = "",
		[ENGINE_TIME_AT_LEAST] = "at least",
		[ENGINE_TIME_ABOUT] = "about",
	};

	return texts[bound];
}

/* The text goes to files whose readers escape nothing, and there a semicolon ends it. */
static void print_name(FILE *to, const char *name)
{
	for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
		fprintf(to, *byte < ' ' || *byte > '~' || strchr(";'\\", *byte) ? "\\x%02x" : "%c",
			*byte);
}

struct engine_fallback_text engine_fallback_describe(const struct engine_fallback *fallback)
{
	struct engine_fallback_text described = { "" };
	FILE *to = fmemopen(described.text, sizeof(described.text), "w");
	bool is_long = fallback->cpu_ns >= SECOND;

	assert(to);
	fputs(fallback_cause_text(fallback->cause), to);
	if (fallback->call)
		fprintf(to, " (%s)", fallback->call);
	if (fallback->pid) {
		fputs(", in '", to);
		print_name(to, fallback->name);
		fprintf(to, "' (process %d)", fallback->pid);
	} else {
		fputs(", in other processes", to);
	}
	fprintf(to, ", for %s%s%.3f %s of CPU time", engine_time_bound_text(fallback->bound),
		fallback->bound == ENGINE_TIME_EXACT ? "" : " ",
		(double)fallback->cpu_ns / (double)(is_long ? SECOND : MILLISECOND),
		is_long ? "s" : "ms");
	fclose(to);
	return described;
}
