/* Keeps track of what is executable in a space, and tells the runtime. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "engine/process/maps.h"
#include "engine/process/procfs.h"
#include "engine/supervise/regions.h"
#include "engine/translate/sequence.h"
#include "engine/translate/translate.h"

/* Neighbours that share a unit are one entry. Returns false if they do not all fit. */
static bool fill_table(const struct space *space, struct region_table *table)
{
	table->epoch = space->epoch;
	table->count = 0;
	for (size_t i = 0; i < space->regions.count; i++) {
		const struct region *region = &space->regions.items[i];
		struct region_entry *next = &table->entries[table->count];
		struct region_entry entry = { region->mapping.start, region->mapping.end,
					      region->unit ? region->unit->bias : 0 };

		if (table->count && next[-1].end == entry.start && next[-1].bias == entry.bias)
			next[-1].end = entry.end;
		else if (table->count < MAX_REGIONS)
			table->entries[table->count++] = entry;
		else
			return false;
	}
	return true;
}

static bool is_writable(const struct engine_mapping *mapping)
{
	return mapping->prot & PROT_WRITE || mapping->flags == MAP_SHARED;
}

bool mapping_is_generated(const struct engine_mapping *mapping)
{
	return is_writable(mapping) || (!mapping->inode && mapping->prot & PROT_READ &&
					strcmp(mapping->path, "[vdso]") != 0);
}

static void list_extents(const struct space *space)
{
	struct fluid *fluid = space->fluid->fluid;

	fluid->extents.count = 0;
	for (size_t i = 0; i < space->regions.count; i++) {
		const struct region *region = &space->regions.items[i];
		const struct engine_mapping *mapping = &region->mapping;

		VECTOR_PUSH(&fluid->extents, (struct extent){ mapping->start, mapping->end,
							      region->unit == space->fluid ||
								      mapping_is_generated(mapping),
							      is_writable(mapping) });
	}
}

static void publish(const struct thread *thread)
{
	static const size_t sequence = offsetof(struct region_table, sequence);
	static const size_t first = offsetof(struct region_table, epoch);
	struct space *space = thread->space;
	struct region_table *table;
	size_t size;

	if (space->unmapped)
		return;
	if (space->fluid)
		list_extents(space);
	table = memory_aligned(_Alignof(struct region_table), sizeof(*table));
	if (!fill_table(space, table))
		process_release(thread->supervisor, thread->task.pid, ENGINE_MISS_NO_ROOM);
	size = offsetof(struct region_table, entries) + table->count * sizeof(struct region_entry);
	space->sequence++;
	space_write(space, REGIONS_BASE + sequence, &space->sequence, sizeof(space->sequence));
	space_write(space, REGIONS_BASE + first, (char *)table + first, size - first);
	space->sequence++;
	space_write(space, REGIONS_BASE + sequence, &space->sequence, sizeof(space->sequence));
	free(table);
}

void regions_serialise(const struct thread *thread)
{
	struct thread *other;

	__atomic_thread_fence(__ATOMIC_SEQ_CST); /* pairs with call_end() of the runtime */
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other != thread && other->space == thread->space && other->in_cache &&
		    !LOAD(other->stream.context->in_call))
			tracee_interrupt(&other->tracee);
}

/* Threads that are running may be in the translations that have just become stale. */
void regions_publish(const struct thread *thread, bool drops_code)
{
	thread->space->epoch += drops_code;
	publish(thread);
	if (drops_code)
		regions_serialise(thread);
}

/* The index of the first region that ends after @address. */
static size_t first_after(const struct space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->regions.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (space->regions.items[middle].mapping.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *region_at(const struct space *space, uint64_t pc)
{
	size_t index = first_after(space, pc);

	if (index == space->regions.count || space->regions.items[index].mapping.start > pc)
		return NULL;
	return &space->regions.items[index];
}

static const struct region *insert(struct space *space, const struct engine_mapping *whole,
				   uint64_t start, uint64_t end, bool pristine)
{
	struct region region = { .mapping = *whole, .pristine = pristine };
	size_t index = first_after(space, start);
	struct region *place;

	region.mapping.start = start;
	region.mapping.end = end;
	region.mapping.offset += whole->inode ? start - whole->start : 0;
	region.mapping.path = memory_copy_string(whole->path);
	if (space->fluid && mapping_is_generated(whole))
		region.unit = unit_get(space->fluid);
	VECTOR_PUSH(&space->regions, region);
	place = &space->regions.items[index];
	memmove(place + 1, place, (space->regions.count - 1 - index) * sizeof(*place));
	*place = region;
	return place;
}

/* Removes a region, but for what lies outside a range. Returns whether translations are lost. */
static bool cut(struct space *space, size_t index, uint64_t start, uint64_t end)
{
	struct region *place = &space->regions.items[index];
	struct region old = *place;

	memmove(place, place + 1, (--space->regions.count - index) * sizeof(*place));
	if (old.mapping.start < start)
		insert(space, &old.mapping, old.mapping.start, start, old.pristine);
	if (old.mapping.end > end)
		insert(space, &old.mapping, end, old.mapping.end, old.pristine);
	if (space->fluid) {
		start = MAX(start, old.mapping.start);
		end = MIN(end, old.mapping.end);
		translate_suspend(space->cache, space->fluid, start, end);
		sequence_forget(space->fluid, start, end);
	}
	free((char *)old.mapping.path);
	unit_put(old.unit);
	return old.unit && old.unit != space->fluid;
}

void regions_retire(struct thread *thread, uint64_t start, uint64_t size)
{
	struct space *space = thread->space;
	uint64_t end = start + roundup(size, PAGE_SIZE);
	bool changed = false, drops_code = false;

	if (start % PAGE_SIZE || end <= start)
		return; /* the kernel has refused it too */
	for (size_t i; (i = first_after(space, start)) < space->regions.count &&
		       space->regions.items[i].mapping.start < end;
	     changed = true)
		drops_code |= cut(space, i, start, end);
	if (changed)
		regions_publish(thread, drops_code);
}

static bool is_part_of(const struct engine_mapping *part, const struct engine_mapping *whole)
{
	return part->start >= whole->start && part->end <= whole->end &&
	       part->prot == whole->prot && part->flags == whole->flags &&
	       part->inode == whole->inode && part->major == whole->major &&
	       part->minor == whole->minor &&
	       (!part->inode || part->offset - part->start == whole->offset - whole->start);
}

/* Returns whether translations are lost. */
static bool cut_vanished(struct space *space, const struct maps *maps)
{
	const struct engine_mapping *mapping = maps->executable.items;
	const struct engine_mapping *last = mapping + maps->executable.count;
	bool drops_code = false;

	for (size_t i = 0; i < space->regions.count;) {
		const struct engine_mapping *known = &space->regions.items[i].mapping;

		while (mapping < last && mapping->end <= known->start)
			mapping++;
		if (mapping < last && is_part_of(known, mapping))
			i++;
		else
			drops_code |= cut(space, i, 0, UINT64_MAX);
	}
	return drops_code;
}

static void fill_gaps(const struct thread *thread, const struct engine_mapping *mapping,
		      uint64_t fresh, uint64_t fresh_size)
{
	struct space *space = thread->space;

	for (uint64_t start = mapping->start, end; start < mapping->end; start = end) {
		size_t index = first_after(space, start);
		const struct region *next =
			index < space->regions.count ? &space->regions.items[index] : NULL;
		bool pristine;

		if (next && next->mapping.start <= start) {
			end = next->mapping.end;
			continue;
		}
		end = next ? MIN(next->mapping.start, mapping->end) : mapping->end;
		pristine = start >= fresh && end - PAGE_SIZE - fresh < fresh_size;
		thread_announce(thread, &insert(space, mapping, start, end, pristine)->mapping);
	}
}

void regions_update(struct thread *thread, const struct maps *maps, uint64_t start, uint64_t size)
{
	bool drops_code = cut_vanished(thread->space, maps);

	for (size_t i = 0; i < maps->executable.count; i++)
		if (maps->executable.items[i].start != CACHE_BASE || thread->space->unmapped)
			fill_gaps(thread, &maps->executable.items[i], start, size);
	regions_publish(thread, drops_code);
}

void regions_scan(struct thread *thread, uint64_t start, uint64_t size)
{
	struct maps maps;

	if (!maps_read(&maps, thread->task.tid)) {
		if (!procfs_is_leaving(thread->task.tid))
			process_release(thread->supervisor, thread->task.pid,
					ENGINE_MISS_NO_ACCESS);
		return;
	}
	regions_update(thread, &maps, start, size);
	maps_free(&maps);
}
