/* The views of branch stacks: taken branches, and the blocks between them. */
#include "base/memory.h"
#include "base/order.h"
#include "views/tables.h"

/* An address decides the rest of its names, so those are looked up only for rows that are shown. */
struct end {
	struct view_names names;
	uint64_t code_plus_one; /* if the row is one address's, and its names are left for later */
};

struct edge {
	struct {
		struct end from, to;
	} key;
	uint64_t count, mispredicted;
};

struct edges {
	const struct view *view;
	unsigned from_keys, to_keys;
	struct table table;
	uint64_t count, mispredicted;
};

static struct end end_of(const struct view *view, unsigned keys, uint32_t code, uint32_t thread)
{
	if (!(keys & VIEW_BY(VIEW_ADDRESS)))
		return (struct end){ view_names_of(view->profile, keys, code, thread), 0 };
	return (struct end){ view_names_of(view->profile, keys & ~VIEW_BY_ADDRESS, code, thread),
			     code + 1ULL };
}

static json_t *code_to_json(const struct view *view, unsigned keys, uint32_t code)
{
	const struct view_names names = view_names_of(view->profile, keys, code, 0);

	return view_names_to_json(&names, keys);
}

static json_t *end_to_json(const struct view *view, unsigned keys, const struct end *end)
{
	json_t *object = view_names_to_json(&end->names, keys);

	if (end->code_plus_one)
		json_object_update_new(
			object, code_to_json(view, keys & VIEW_BY_ADDRESS, end->code_plus_one - 1));
	return object;
}

static int compare_ends(const struct end *a, const struct end *b)
{
	return COMPARE(a->code_plus_one, b->code_plus_one)
		       ?: view_names_compare(&a->names, &b->names);
}

static int compare_counts(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(b->count, a->count)
		       ?: compare_ends(&a->key.from, &b->key.from)
		       ?: compare_ends(&a->key.to, &b->key.to);
}

static int compare_mispredictions(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(b->mispredicted, a->mispredicted) ?: compare_counts(a, b);
}

static void add_edge(struct edges *edges, const struct profile_branch *branch)
{
	const uint32_t thread = branch->key.thread;
	const struct edge wanted = {
		.key = { end_of(edges->view, edges->from_keys, branch->key.from, thread),
			 end_of(edges->view, edges->to_keys, branch->key.to, thread) }
	};
	struct edge *edge = table_get(&edges->table, &wanted.key);

	edge->count += branch->count;
	edge->mispredicted += branch->mispredicted;
	edges->count += branch->count;
	edges->mispredicted += branch->mispredicted;
}

static json_t *mispredicted_to_json(const struct view *view, uint64_t count)
{
	return view->event->has_predictions ? text_count_to_json(count) : json_null();
}

/* The first @count of them, as far as the limit allows. */
static json_t *edges_to_json(const struct edges *edges, size_t count)
{
	const struct edge *edge = edges->table.rows;
	json_t *rows = json_array();

	for (size_t left = MIN(count, edges->view->limit); left; left--, edge++)
		json_array_append_new(
			rows,
			json_pack("{so so so so so}", "from",
				  end_to_json(edges->view, edges->from_keys, &edge->key.from), "to",
				  end_to_json(edges->view, edges->to_keys, &edge->key.to), "share",
				  view_share(edge->count, edges->count), "count",
				  text_count_to_json(edge->count), "mispredicted",
				  mispredicted_to_json(edges->view, edge->mispredicted)));
	return rows;
}

json_t *view_branches(const struct view *view, unsigned from_keys, unsigned to_keys)
{
	struct edges edges = { view, from_keys, to_keys, TABLE_OF(struct edge), 0, 0 };
	size_t nr_mispredicted;
	json_t *json;

	TABLE_FOR_EACH(struct profile_branch, branch, &view->event->branches)
		add_edge(&edges, branch);
	table_sort(&edges.table, compare_counts);
	json = view_of_rows(edges_to_json(&edges, edges.table.count), edges.table.count);
	table_sort(&edges.table, compare_mispredictions);
	nr_mispredicted = PARTITION_POINT(i, edges.table.count,
					  ((struct edge *)edges.table.rows)[i].mispredicted);
	view_add(json, "{so so so so}", "count", text_count_to_json(edges.count), "mispredicted",
		 mispredicted_to_json(view, edges.mispredicted), "total_mispredicted_rows",
		 text_count_to_json(nr_mispredicted), "most_mispredicted",
		 edges_to_json(&edges, nr_mispredicted));
	table_free(&edges.table);
	return json;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct profile_block *a = left, *b = right;

	return COMPARE(b->cycles, a->cycles)
		       ?: COMPARE(b->count, a->count)
		       ?: COMPARE(a->key.start, b->key.start)
		       ?: COMPARE(a->key.end, b->key.end);
}

static json_t *counters_to_json(const struct view *view, const struct profile_block *block)
{
	json_t *counters = json_array();

	for (size_t i = 0; i < view->event->nr_counters; i++)
		json_array_append_new(
			counters,
			json_pack("{so so sb}", "event",
				  text_to_json(view->profile->events[view->event->counted[i]].name),
				  "total", text_count_to_json(block->counters[i]), "saturated",
				  block->saturated >> i & 1));
	return counters;
}

static json_t *block_to_json(const struct view *view, const struct profile_block *block,
			     const struct profile_block *all)
{
	const bool is_timed = all->cycles && block->timed;

	return json_pack("{so so so so so so so}", "start",
			 code_to_json(view, VIEW_BY_ADDRESS, block->key.start), "end",
			 code_to_json(view, VIEW_BY_ADDRESS, block->key.end), "share",
			 all->cycles ? view_share(block->cycles, all->cycles)
				     : view_share(block->count, all->count),
			 "count", text_count_to_json(block->count), "cycles",
			 is_timed ? text_count_to_json(block->cycles) : json_null(), "mean_cycles",
			 is_timed ? view_share(block->cycles, block->timed) : json_null(),
			 "counters", counters_to_json(view, block));
}

json_t *view_blocks(const struct view *view)
{
	struct profile_block all = { 0 };
	VECTOR(struct profile_block) blocks = { 0 };
	json_t *rows = json_array();

	TABLE_FOR_EACH(struct profile_block, block, &view->event->blocks) {
		VECTOR_PUSH(&blocks, *block);
		all.count += block->count;
		all.cycles += block->cycles;
	}
	VECTOR_SORT(&blocks, compare_blocks);
	for (size_t i = 0; i < MIN(blocks.count, view->limit); i++)
		json_array_append_new(rows, block_to_json(view, &blocks.items[i], &all));
	free(blocks.items);
	return view_add(view_of_rows(rows, blocks.count), "{so so?}", "count",
			text_count_to_json(all.count), "cycles",
			all.cycles ? text_count_to_json(all.cycles) : NULL);
}
