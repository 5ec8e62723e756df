/* The life of an address space. */
#include "engine/supervise/space.h"

#include <stdlib.h>

struct space *space_new(pid_t tid)
{
	struct remote memory;
	struct space *space;

	if (!remote_open(&memory, tid))
		return NULL;
	space = memory_new(1, sizeof(*space));
	space->users = 1;
	space->memory = memory;
	space->unmapped = true;
	space->evicted_for = ENGINE_MISS_NO_ROOM;
	space->writable_files = TABLE_OF(struct inode_row);
	return space;
}

struct space *space_get(struct space *space)
{
	space->users++;
	return space;
}

static void copy_regions(struct space *space, const struct space *parent)
{
	const struct region *old;

	FOR_EACH_REGION(old, &parent->regions) {
		struct region *region = region_set_add(&space->regions, &old->mapping,
						       old->mapping.start, old->mapping.end);

		region->pristine = old->pristine;
		if (old->unit && old->unit != parent->fluid) /* fluid code will go its own way */
			region->unit = unit_get(old->unit);
	}
	for (size_t i = 0; i < parent->listed.entries.count; i++)
		VECTOR_PUSH(&space->listed.entries, parent->listed.entries.items[i]);
	space->listed.nr_written = parent->listed.nr_written;
	space->listed.sequence = parent->listed.sequence;
	space->listed.epoch = parent->listed.epoch;
	TABLE_FOR_EACH(struct inode_row, file, &parent->writable_files)
		table_get(&space->writable_files, &file->key);
}

struct space *space_fork(const struct space *parent, pid_t child)
{
	struct space *space = space_new(child);

	if (!space)
		return NULL;
	space->cache = cache_get(parent->cache);
	space->doorbell = parent->doorbell;
	space->memory.witness = parent->memory.witness;
	space->evicted = parent->evicted;
	space->evicted_for = parent->evicted_for;
	space->unmapped = parent->unmapped;
	space->heap_start = parent->heap_start;
	space->heap_end = parent->heap_end;
	space->unsure = parent->users > 1 || parent->fluid;
	contexts_inherit(&space->contexts, &parent->contexts);
	copy_regions(space, parent);
	return space;
}

void space_set_cache(struct space *space, struct cache *cache)
{
	struct region *region;

	if (cache == space->cache)
		return;
	FOR_EACH_REGION(region, &space->regions) {
		unit_put(region->unit);
		region->unit = NULL;
	}
	space->listed.entries.count = 0;
	unit_put(space->fluid);
	space->fluid = NULL;
	cache_put(space->cache);
	space->cache = cache_get(cache);
	space->is_full = false;
}

void space_put(struct space *space)
{
	if (!space || --space->users)
		return;
	region_set_clear(&space->regions);
	free(space->listed.entries.items);
	table_free(&space->writable_files);
	unit_put(space->fluid);
	contexts_clear(&space->contexts);
	remote_close(&space->memory);
	cache_put(space->cache);
	free(space);
}
