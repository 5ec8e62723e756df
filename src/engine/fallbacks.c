/* The bounded list of what ran natively. */
#include <string.h>
#include <sys/param.h>

#include "engine/engine.h"

static bool is_same(const struct engine_fallback *a, const struct engine_fallback *b)
{
	return a->pid == b->pid && a->cause == b->cause && !strcmp(a->name, b->name);
}

static bool goes_before(const struct engine_fallback *a, const struct engine_fallback *b)
{
	return !a->pid != !b->pid ? a->pid : a->cpu_ns > b->cpu_ns;
}

static void insert(struct engine_fallbacks *list, const struct engine_fallback *fallback)
{
	struct engine_fallback *items = list->items;
	size_t i = 0;

	while (i < list->count && !is_same(&items[i], fallback))
		i++;
	if (i == list->count) {
		items[list->count++] = *fallback;
	} else {
		items[i].times += fallback->times;
		items[i].cpu_ns += fallback->cpu_ns;
		items[i].bound = MAX(items[i].bound, fallback->bound);
		items[i].call = items[i].call ?: fallback->call;
	}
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
