/* Picks the heaviest nodes of a call tree, and writes each name once. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/order.h"
#include "views/tables.h"

#define MAX_DEPTH 512 /* the page's script walks the tree by recursion */

/* Where a node went. Frame 0 is the root, so it also stands for a node that is left out. */
struct frame_placing {
	uint32_t frame, depth;
};

struct name_row {
	const char *key;
};

struct flame {
	json_t *frames, *names;
	struct table known; /* of struct name_row */
};

static json_t *name_to_json(struct flame *flame, const char *name)
{
	const uint32_t index = profile_row(&flame->known, &name);

	if (index == json_array_size(flame->names))
		json_array_append_new(flame->names, text_to_json(name));
	return json_integer(index);
}

static uint32_t add_frame(struct flame *flame, uint32_t parent, struct code_function function,
			  uint64_t weight)
{
	json_t *name = name_to_json(flame, function.name);

	json_array_append_new(flame->frames, json_pack("[iooo]", parent, name,
						       name_to_json(flame, function.library),
						       text_count_to_json(weight)));
	return json_array_size(flame->frames) - 1;
}

/* A parent is no lighter than its child and has a lower index, so it stays before it. */
static int heaviest_first(const void *left, const void *right, void *rows)
{
	const struct profile_node *nodes = rows;
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(nodes[b].total.period, nodes[a].total.period) ?: COMPARE(a, b);
}

static void add_nodes(struct flame *flame, const struct table *table, size_t limit)
{
	const struct profile_node *nodes = table->rows;
	struct frame_placing *placings = memory_new(table->count, sizeof(*placings));
	uint32_t *order = memory_new(table->count, sizeof(*order));

	for (size_t i = 0; i < table->count; i++)
		order[i] = i;
	qsort_r(order, table->count, sizeof(*order), heaviest_first, table->rows);
	for (size_t i = 0; i < table->count && json_array_size(flame->frames) <= limit; i++) {
		const struct profile_node *node = &nodes[order[i]];
		const bool is_root = node->key.parent == PROFILE_NONE;
		const struct frame_placing parent =
			is_root ? (struct frame_placing){ 0 } : placings[node->key.parent];

		if ((is_root || parent.frame) && parent.depth < MAX_DEPTH)
			placings[order[i]] = (struct frame_placing){
				add_frame(flame, parent.frame, node->key.function,
					  node->total.period),
				parent.depth + 1,
			};
	}
	free(order);
	free(placings);
}

json_t *view_flame(const struct view *view)
{
	const struct profile_event *event = view->event;
	struct flame flame = { json_array(), json_array(), TABLE_OF(struct name_row) };

	add_frame(&flame, 0, (struct code_function){ "all", "" }, event->total.period);
	add_nodes(&flame, &event->nodes, view->limit);
	table_free(&flame.known);
	return json_pack("{so so sI}", "names", flame.names, "frames", flame.frames, "left_out",
			 (json_int_t)(event->nodes.count + 1 - json_array_size(flame.frames)));
}
