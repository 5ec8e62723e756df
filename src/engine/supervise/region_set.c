/* Regions never overlap, so the tree takes any two that do for equal. */
#include "engine/supervise/region_set.h"

#include <search.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	const struct engine_mapping *first = a, *second = b;

	return (first->start >= second->end) - (first->end <= second->start);
}

struct region *region_set_add(struct region_set *set, const struct engine_mapping *whole,
			      uint64_t start, uint64_t end)
{
	struct region *region = memory_new(1, sizeof(*region));

	region->mapping = *whole;
	region->mapping.start = start;
	region->mapping.end = end;
	region->mapping.offset += whole->inode ? start - whole->start : 0;
	region->mapping.path = memory_copy_string(whole->path);
	if (!tsearch(region, &set->tree, compare))
		abort();
	LIST_INSERT_HEAD(&set->all, region, in_all);
	return region;
}

static void free_region(void *item)
{
	struct region *region = item;

	free((char *)region->mapping.path);
	unit_put(region->unit);
	free(region);
}

void region_set_remove(struct region_set *set, struct region *region)
{
	tdelete(region, &set->tree, compare);
	LIST_REMOVE(region, in_all);
	free_region(region);
}

void region_set_clear(struct region_set *set)
{
	tdestroy(set->tree, free_region);
	*set = (struct region_set){ 0 };
}

static struct region *find_any(const struct region_set *set, uint64_t start, uint64_t end)
{
	const struct engine_mapping range = { .start = start, .end = end };
	struct region *const *node = start < end ? tfind(&range, &set->tree, compare) : NULL;

	return node ? *node : NULL;
}

struct region *region_set_first(const struct region_set *set, uint64_t start, uint64_t end)
{
	struct region *first = NULL;

	for (struct region *found; (found = find_any(set, start, end)); end = found->mapping.start)
		first = found;
	return first;
}

struct region *region_set_last(const struct region_set *set, uint64_t start, uint64_t end)
{
	struct region *last = NULL;

	for (struct region *found; (found = find_any(set, start, end)); start = found->mapping.end)
		last = found;
	return last;
}

struct region *region_at(const struct region_set *set, uint64_t pc)
{
	struct region *region = find_any(set, pc, pc + 1);

	return region && region->mapping.prot & PROT_EXEC ? region : NULL;
}
