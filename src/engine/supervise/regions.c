/* Keeps track of what is executable in a space. A change costs the same in a space of any size. */
#include "engine/supervise/regions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "engine/process/procfs.h"
#include "engine/supervise/region_table.h"
#include "engine/translate/sequence.h"
#include "engine/translate/translate.h"

/* ---- Code that can change with no call that we see ---- */

static bool is_writable(const struct space *space, const struct engine_mapping *mapping)
{
	if (mapping->prot & PROT_WRITE || mapping->flags == MAP_SHARED)
		return true;
	/* Fluid code reads its source, so that has to be readable. */
	return mapping->prot & PROT_READ &&
	       (space->is_open_for_writing || table_find(&space->writable_files, &mapping->inode));
}

bool region_is_generated(const struct space *space, const struct region *region)
{
	const struct engine_mapping *mapping = &region->mapping;

	return is_writable(space, mapping) || (!mapping->inode && mapping->prot & PROT_READ &&
					       strcmp(mapping->path, "[vdso]") != 0);
}

static bool find_extent(const void *owner, uint64_t pc, struct extent *extent)
{
	const struct space *space = owner;
	const struct region *region = region_at(&space->regions, pc);

	if (region)
		*extent = (struct extent){
			region->mapping.end,
			region->unit == space->fluid || region_is_generated(space, region),
			is_writable(space, &region->mapping),
		};
	return region;
}

struct extents regions_extents(const struct space *space)
{
	return (struct extents){ find_extent, space };
}

/* ---- Losing code ---- */

void regions_serialise(const struct thread *thread)
{
	struct thread *other;

	__atomic_thread_fence(__ATOMIC_SEQ_CST); /* pairs with call_end() of the runtime */
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other != thread && other->space == thread->space && other->in_cache &&
		    !LOAD(other->stream.context->in_call))
			tracee_interrupt(&other->tracee);
}

void regions_invalidate(const struct thread *thread)
{
	thread->space->listed.epoch++;
	region_table_publish(thread->space);
	regions_serialise(thread);
}

/* The protection of memory that is no longer there. */
#define GONE (-1)

/* Gives a part of a region a new @protection. Returns whether translations are lost. */
static bool change(struct space *space, struct region *region, uint64_t start, uint64_t end,
		   int protection)
{
	bool drops_code = region->unit && region->unit != space->fluid;
	struct engine_mapping old = region->mapping;
	bool pristine = region->pristine;

	start = MAX(start, old.start);
	end = MIN(end, old.end);
	region->mapping.path = NULL;
	region_table_remove(space, region);
	region_set_remove(&space->regions, region);
	if (old.start < start)
		region_set_add(&space->regions, &old, old.start, start)->pristine = pristine;
	if (old.end > end)
		region_set_add(&space->regions, &old, end, old.end)->pristine = pristine;
	if (protection != GONE)
		region_set_add(&space->regions, &old, start, end)->mapping.prot = protection;
	if (space->fluid) {
		/* The rest of a file has lost its unit too, and may get one that is not fluid. */
		translate_suspend(space->cache, space->fluid, old.inode ? old.start : start,
				  old.inode ? old.end : end);
		sequence_forget(space->fluid, start, end);
	}
	free((char *)old.path);
	return drops_code;
}

static bool remove_region(struct space *space, struct region *region)
{
	return change(space, region, 0, UINT64_MAX, GONE);
}

/* Or 0 for a range that the kernel refuses. */
static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start % PAGE_SIZE ? 0 : start + roundup(size, PAGE_SIZE);
}

void regions_protect(struct thread *thread, uint64_t start, uint64_t size, int protection)
{
	uint64_t end = end_of(start, size);
	bool drops_code = false;

	for (struct region *region;
	     (region = region_set_first(&thread->space->regions, start, end));) {
		uint64_t next = region->mapping.end, first = MAX(start, region->mapping.start);
		bool was_open = !(~region->mapping.prot & (PROT_WRITE | PROT_EXEC));

		if ((int)region->mapping.prot != protection)
			drops_code |= change(thread->space, region, start, end, protection);
		/* It has been filled since it was announced, perhaps with a copy of a file's code.
		 */
		if (was_open && protection == (PROT_READ | PROT_EXEC))
			thread_announce(thread,
					&region_at(&thread->space->regions, first)->mapping);
		start = next;
	}
	if (drops_code)
		regions_invalidate(thread);
}

void regions_retire(struct thread *thread, uint64_t start, uint64_t size)
{
	regions_protect(thread, start, size, GONE);
}

void regions_discard(struct thread *thread, uint64_t start, uint64_t size)
{
	uint64_t end = end_of(start, size);

	for (struct region *region;
	     (region = region_set_first(&thread->space->regions, start, end));) {
		start = region->mapping.end;
		if (!region->pristine && !region_is_generated(thread->space, region))
			regions_retire(thread, region->mapping.start,
				       start - region->mapping.start);
	}
}

void regions_review_writable(struct thread *thread)
{
	struct space *space = thread->space;
	struct region *region;
	bool drops_code = false;

	FOR_EACH_REGION(region, &space->regions) {
		if (!is_writable(space, &region->mapping))
			continue;
		region->pristine = false;
		if (region->unit && region->unit != space->fluid) {
			region_table_remove(space, region);
			unit_put(region->unit);
			region->unit = NULL;
			drops_code = true;
		} else if (space->fluid) {
			translate_suspend(space->cache, space->fluid, region->mapping.start,
					  region->mapping.end);
		}
	}
	if (drops_code)
		regions_invalidate(thread);
}

/* ---- Finding code ---- */

void regions_add(struct thread *thread, const struct engine_mapping *mapping, uint64_t start,
		 uint64_t end, bool pristine)
{
	struct space *space = thread->space;

	if (mapping->start == space->cache->base && !space->unmapped)
		return;
	for (start = MAX(start, mapping->start), end = MIN(end, mapping->end); start < end;) {
		const struct region *known = region_set_first(&space->regions, start, end);
		uint64_t gap_end = known ? known->mapping.start : end;

		if (start < gap_end) {
			struct region *region =
				region_set_add(&space->regions, mapping, start, gap_end);

			region->pristine = pristine;
			if (mapping->inode)
				table_get(&thread->supervisor->code_files, &mapping->inode);
			region_table_watch(space, start, gap_end);
			thread_announce(thread, &region->mapping);
		}
		start = known ? known->mapping.end : end;
	}
}

static bool read_maps(struct thread *thread, uint64_t start, uint64_t end, struct maps *maps)
{
	if (remote_maps(&thread->space->memory, start, end, maps))
		return true;
	if (!procfs_is_leaving(thread->task.tid))
		process_release(thread->supervisor, thread->task.pid, ENGINE_MISS_NO_ACCESS);
	return false;
}

void regions_scan(struct thread *thread, uint64_t start, uint64_t size, bool pristine)
{
	uint64_t end = end_of(start, size);
	struct maps maps;

	if (!read_maps(thread, start, end, &maps))
		return;
	for (size_t i = 0; i < maps.executable.count; i++)
		regions_add(thread, &maps.executable.items[i], start, end, pristine);
	maps_free(&maps);
}

struct region *regions_find(struct thread *thread, uint64_t pc)
{
	struct region_set *regions = &thread->space->regions;
	struct region *region = region_at(regions, pc);
	const struct engine_mapping *mapping;
	struct maps maps;

	if (region || pc >= USER_SPACE || !read_maps(thread, pc, pc + 1, &maps))
		return region;
	mapping = mapping_list_find(&maps.executable, pc, pc + 1);
	if (mapping) {
		const struct region *before, *after;

		regions_retire(thread, pc & PAGE_MASK, PAGE_SIZE);
		/* Only the gap around it, as the kernel may have merged any number of regions. */
		before = region_set_last(regions, mapping->start, pc);
		after = region_set_first(regions, pc, mapping->end);
		regions_add(thread, mapping, before ? before->mapping.end : 0,
			    after ? after->mapping.start : UINT64_MAX, false);
	}
	maps_free(&maps);
	return region_at(regions, pc);
}

static bool is_part_of(const struct engine_mapping *part, const struct engine_mapping *whole)
{
	return whole && part->start >= whole->start && part->end <= whole->end &&
	       part->prot == whole->prot && part->flags == whole->flags &&
	       part->inode == whole->inode && part->major == whole->major &&
	       part->minor == whole->minor &&
	       (!part->inode || part->offset - part->start == whole->offset - whole->start);
}

void regions_update(struct thread *thread, const struct maps *maps, bool pristine)
{
	bool drops_code = false;

	for (struct region *region = LIST_FIRST(&thread->space->regions.all), *next; region;
	     region = next) {
		const struct engine_mapping *known = &region->mapping;

		next = LIST_NEXT(region, in_all);
		if (!is_part_of(known,
				mapping_list_find(&maps->executable, known->start, known->end)))
			drops_code |= remove_region(thread->space, region);
	}
	for (size_t i = 0; i < maps->executable.count; i++)
		regions_add(thread, &maps->executable.items[i], 0, USER_SPACE, pristine);
	if (drops_code)
		regions_invalidate(thread);
}

void regions_rescan(struct thread *thread)
{
	struct maps maps;

	if (!read_maps(thread, 0, UINT64_MAX, &maps))
		return;
	regions_update(thread, &maps, false);
	maps_free(&maps);
}
