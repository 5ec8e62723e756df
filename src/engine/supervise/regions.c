/* Keeps track of what is executable in a space, and gives each region its unit. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine/process/maps.h"
#include "engine/process/procfs.h"
#include "engine/supervise/object.h"
#include "engine/supervise/supervisor.h"
#include "engine/translate/translate.h"

/* A file that changed this recently could change again and keep its time stamp. */
#define TIME_STAMP_GRAIN (2 * SECOND)

static void publish(struct space *space)
{
	static const size_t sequence = offsetof(struct region_table, sequence);
	static const size_t first = offsetof(struct region_table, epoch);
	size_t count = MIN(space->regions.count, MAX_REGIONS);
	size_t size = offsetof(struct region_table, entries) + count * sizeof(struct region_entry);
	struct region_table *table;

	if (space->unmapped)
		return;
	table = memory_new(1, sizeof(*table));
	table->epoch = space->epoch;
	table->count = count;
	for (size_t i = 0; i < count; i++) {
		const struct region *region = &space->regions.items[i];

		table->entries[i] =
			(struct region_entry){ region->mapping.start, region->mapping.end,
					       region->unit ? region->unit->bias : 0 };
	}
	space->sequence++;
	space_write(space, REGIONS_BASE + sequence, &space->sequence, sizeof(space->sequence));
	space_write(space, REGIONS_BASE + first, (char *)table + first, size - first);
	space->sequence++;
	space_write(space, REGIONS_BASE + sequence, &space->sequence, sizeof(space->sequence));
	free(table);
}

/* Threads that are running may be in the translations that have just become stale. */
static void publish_change(const struct thread *thread, bool drops_code)
{
	struct thread *other;

	thread->space->epoch += drops_code;
	publish(thread->space);
	if (thread->space->regions.count > MAX_REGIONS)
		process_release(thread->supervisor, thread->task.pid, ENGINE_MISS_NO_ROOM);
	if (!drops_code)
		return;
	__atomic_thread_fence(__ATOMIC_SEQ_CST); /* pairs with call_end() of the runtime */
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other != thread && other->space == thread->space && other->in_cache &&
		    !LOAD(other->stream.context->in_call))
			tracee_interrupt(&other->tracee);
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

static struct region *region_at(const struct space *space, uint64_t pc)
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
	VECTOR_PUSH(&space->regions, region);
	place = &space->regions.items[index];
	memmove(place + 1, place, (space->regions.count - 1 - index) * sizeof(*place));
	*place = region;
	return place;
}

/* Removes a region, but for what lies outside a range. Returns whether it had translations. */
static bool cut(struct space *space, size_t index, uint64_t start, uint64_t end)
{
	struct region *place = &space->regions.items[index];
	struct region old = *place;

	memmove(place, place + 1, (--space->regions.count - index) * sizeof(*place));
	if (old.mapping.start < start)
		insert(space, &old.mapping, old.mapping.start, start, old.pristine);
	if (old.mapping.end > end)
		insert(space, &old.mapping, end, old.mapping.end, old.pristine);
	free((char *)old.mapping.path);
	unit_put(old.unit);
	return old.unit;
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
		publish_change(thread, drops_code);
}

static bool is_part_of(const struct engine_mapping *part, const struct engine_mapping *whole)
{
	return part->start >= whole->start && part->end <= whole->end &&
	       part->prot == whole->prot && part->flags == whole->flags &&
	       part->inode == whole->inode && part->major == whole->major &&
	       part->minor == whole->minor &&
	       (!part->inode || part->offset - part->start == whole->offset - whole->start);
}

/* Returns whether any of them had translations. */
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
	publish_change(thread, drops_code);
}

void regions_scan(struct thread *thread, uint64_t start, uint64_t size)
{
	struct maps maps;

	if (!maps_read(&maps, thread->task.tid)) {
		process_release(thread->supervisor, thread->task.pid, ENGINE_MISS_NO_ACCESS);
		return;
	}
	regions_update(thread, &maps, start, size);
	maps_free(&maps);
}

/* Returns false if other processes cannot be trusted to have the same code there. */
static bool identify(const struct region *region, const char *path, struct file_identity *identity)
{
	const struct engine_mapping *mapping = &region->mapping;
	struct timespec now;
	struct stat file;

	*identity = (struct file_identity){
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.inode = mapping->inode,
		.device = makedev(mapping->major, mapping->minor),
	};
	if (!region->pristine || !mapping->inode)
		return region->pristine && !strcmp(mapping->path, "[vdso]");
	if (stat(path, &file) < 0)
		return false;
	identity->size = file.st_size;
	identity->changed_ns = clock_ns(file.st_ctim);
	clock_gettime(CLOCK_REALTIME, &now);
	return identity->changed_ns + TIME_STAMP_GRAIN < clock_ns(now);
}

/* The program, the libraries that it names and the vdso are never unloaded. */
static bool is_there_for_good(const struct thread *thread, const struct engine_mapping *mapping)
{
	struct procfs_path program = procfs_path(thread->task.tid, "exe");
	char name[PATH_MAX] = "";

	if (!mapping->inode)
		return !strcmp(mapping->path, "[vdso]");
	return (readlink(program.text, name, sizeof(name) - 1) > 0 &&
		!strcmp(name, mapping->path)) ||
	       object_needs(program.text,
			    procfs_path(thread->task.tid, "root%s", mapping->path).text);
}

/* Whether its code can change with no system call that we see. */
static bool may_change(const struct thread *thread, const struct region *region)
{
	return region->mapping.prot & PROT_WRITE || region->mapping.flags == MAP_SHARED ||
	       (thread->supervisor->windows && !is_there_for_good(thread, &region->mapping));
}

static enum engine_miss give_unit(struct thread *thread, struct region *region)
{
	struct procfs_path path = procfs_path(thread->task.tid, "root%s", region->mapping.path);
	struct cache *cache = thread->space->cache;
	struct file_identity identity;
	bool shareable = identify(region, path.text, &identity);

	region->unit = shareable ? cache_find_unit(cache, &identity) : NULL;
	if (!region->unit) {
		if (region->mapping.inode && object_has_restartable_sequences(path.text)) {
			process_release(thread->supervisor, thread->task.pid, ENGINE_MISS_RSEQ);
			return ENGINE_MISS_RSEQ;
		}
		region->unit = cache_new_unit(cache, region->mapping.start, region->mapping.end);
		if (!region->unit)
			return ENGINE_MISS_NO_ROOM;
		if (region->mapping.inode && cache->mode == ENGINE_MEMORY)
			object_find_hooks(region->unit, path.text, &region->mapping,
					  thread->supervisor->config->hooks);
		if (shareable)
			cache_share_unit(cache, &identity, region->unit);
	}
	publish(thread->space);
	return NO_MISS;
}

static enum engine_miss translate_in_region(struct thread *thread, uint64_t pc, unsigned variant)
{
	struct space *space = thread->space;
	enum engine_miss miss = NO_MISS;
	struct region *region;

	if (!region_at(space, pc))
		regions_scan(thread, 0, 0);
	region = region_at(space, pc);
	if (thread->released)
		return thread->released_for == NO_MISS ? ENGINE_MISS_NO_ROOM : thread->released_for;
	if (!region)
		return ENGINE_MISS_INSTRUCTION;
	if (!region->unit && may_change(thread, region))
		return ENGINE_MISS_WRITABLE_CODE;
	if (!region->unit)
		miss = give_unit(thread, region);
	if (miss == NO_MISS)
		translate(space->cache, region->unit, space->memory, pc, variant, &miss);
	return miss;
}

/* The kernel joins mappings that have become alike, and an instruction may lie across the seam. */
static bool heal_seam(struct thread *thread, uint64_t pc)
{
	const struct region *region = region_at(thread->space, pc);
	uint64_t start, seam;

	if (!region || region->mapping.end - pc >= MAX_INSN_LENGTH)
		return false;
	start = region->mapping.start;
	seam = region->mapping.end;
	regions_scan(thread, 0, 0);
	region = region_at(thread->space, seam);
	if (!region)
		return false;
	regions_retire(thread, start, region->mapping.end - start);
	return true;
}

enum engine_miss regions_translate(struct thread *thread, uint64_t pc, unsigned variant)
{
	enum engine_miss miss = translate_in_region(thread, pc, variant);

	if (miss == ENGINE_MISS_INSTRUCTION && heal_seam(thread, pc))
		return translate_in_region(thread, pc, variant);
	return miss;
}
