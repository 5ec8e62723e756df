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
#include "engine/translate/sequence.h"
#include "engine/translate/translate.h"

/* A file that changed this recently could change again and keep its time stamp. */
#define TIME_STAMP_GRAIN (2 * SECOND)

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

/* Anonymous code is a JIT's, which will make it writable again. */
static bool is_generated(const struct engine_mapping *mapping)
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

		VECTOR_PUSH(&fluid->extents,
			    (struct extent){ mapping->start, mapping->end,
					     region->unit == space->fluid || is_generated(mapping),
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
static void publish_change(const struct thread *thread, bool drops_code)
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
	if (space->fluid && is_generated(whole))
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

/* Between windows, and in other threads, we see no system call. */
static bool may_change(const struct thread *thread, const struct region *region)
{
	return is_generated(&region->mapping) ||
	       (thread->supervisor->windows && !is_there_for_good(thread, &region->mapping));
}

static void ask_for_room(const struct thread *thread)
{
	struct thread *other;

	if (thread->space->is_full)
		return;
	thread->space->is_full = true;
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other->space == thread->space && other->in_cache)
			tracee_interrupt(&other->tracee);
}

/* The table is read from memory, where the loader has relocated it. */
static void find_sequences(const struct space *space, const struct region *region, const char *path)
{
	uint64_t size, table = object_find_sequences(path, &region->mapping, &size);

	for (uint64_t at = 0; at < size; at += sizeof(struct rseq_cs))
		sequence_add(region->unit, space->memory, table + at);
}

static bool give_fluid_unit(const struct thread *thread, struct region *region, const char *path)
{
	struct space *space = thread->space;

	if (!space->fluid)
		space->fluid = cache_new_fluid_unit(space->cache);
	if (!space->fluid) {
		ask_for_room(thread);
		return false;
	}
	region->unit = unit_get(space->fluid);
	list_extents(space);
	if (region->mapping.inode)
		find_sequences(space, region, path);
	return true;
}

static bool give_fixed_unit(const struct thread *thread, struct region *region, const char *path)
{
	struct cache *cache = thread->space->cache;
	struct file_identity identity;
	bool shareable = identify(region, path, &identity);

	region->unit = shareable ? cache_find_unit(cache, &identity) : NULL;
	if (region->unit)
		return true;
	region->unit = cache_new_unit(cache, region->mapping.start, region->mapping.end);
	if (!region->unit)
		return false;
	if (region->mapping.inode)
		find_sequences(thread->space, region, path);
	if (region->mapping.inode && cache->mode == ENGINE_MEMORY)
		object_find_hooks(region->unit, path, &region->mapping,
				  thread->supervisor->config->hooks);
	if (shareable)
		cache_share_unit(cache, &identity, region->unit);
	return true;
}

static enum engine_miss give_unit(const struct thread *thread, struct region *region)
{
	struct procfs_path path = procfs_path(thread->task.tid, "root%s", region->mapping.path);

	if (!(may_change(thread, region) ? give_fluid_unit : give_fixed_unit)(thread, region,
									      path.text))
		return ENGINE_MISS_NO_ROOM;
	publish(thread);
	return NO_MISS;
}

/* Gives the unit that holds @pc, or returns why there is none. */
static enum engine_miss find_unit(struct thread *thread, uint64_t pc, struct unit **unit)
{
	enum engine_miss miss = NO_MISS;
	struct region *region;

	if (!region_at(thread->space, pc))
		regions_scan(thread, 0, 0);
	region = region_at(thread->space, pc);
	if (thread->released)
		return thread->released_for == NO_MISS ? ENGINE_MISS_NO_ROOM : thread->released_for;
	if (!region)
		return ENGINE_MISS_INSTRUCTION;
	if (!region->unit)
		miss = give_unit(thread, region);
	*unit = region->unit;
	return miss;
}

/* @stale is the number of an edition, or NULL. */
static enum engine_miss translate_in_region(struct thread *thread, uint64_t pc, unsigned variant,
					    const uint32_t *stale)
{
	struct space *space = thread->space;
	struct unit *unit;
	enum engine_miss miss = find_unit(thread, pc, &unit);

	if (miss != NO_MISS)
		return miss;
	if (!stale)
		translate(space->cache, unit, space->memory, pc, variant, &miss);
	else if (unit->fluid)
		translate_again(space->cache, unit, space->memory, pc, *stale, &miss);
	else /* a file has taken its place, but a table still leads to the old code */
		publish_change(thread, true);
	if (miss == ENGINE_MISS_NO_ROOM)
		ask_for_room(thread);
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

static enum engine_miss translate_over_seams(struct thread *thread, uint64_t pc, unsigned variant,
					     const uint32_t *stale)
{
	enum engine_miss miss = translate_in_region(thread, pc, variant, stale);

	if (miss == ENGINE_MISS_INSTRUCTION && heal_seam(thread, pc))
		return translate_in_region(thread, pc, variant, stale);
	return miss;
}

enum engine_miss regions_translate(struct thread *thread, uint64_t pc, unsigned variant)
{
	return translate_over_seams(thread, pc, variant, NULL);
}

enum engine_miss regions_refresh(struct thread *thread, uint64_t pc, uint32_t stale)
{
	return translate_over_seams(thread, pc, 0, &stale);
}

void regions_abort_sequence(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	const struct region *region = region_at(thread->space, regs->rip);
	const struct sequence *sequence =
		region && region->unit ? sequence_at(region->unit, regs->rip) : NULL;
	uint64_t word = thread->stream.context->rseq_cs, armed;

	if (sequence)
		regs->rip = sequence->abort;
	/* The kernel kills a thread whose descriptor it cannot read, and the cache may go. */
	if (thread->space->cache->guards_sequences &&
	    space_read(thread->space, word, &armed, sizeof(armed)) &&
	    armed - CACHE_BASE < CACHE_MAX_SIZE)
		space_write(thread->space, word, &(uint64_t){ 0 }, sizeof(armed));
}

static void drop_units(struct space *space)
{
	for (size_t i = 0; i < space->regions.count; i++) {
		unit_put(space->regions.items[i].unit);
		space->regions.items[i].unit = NULL;
	}
	unit_put(space->fluid);
	space->fluid = NULL;
}

void regions_renew(struct thread *thread)
{
	struct space *space = thread->space;
	struct cache *old = cache_get(space->cache);
	struct thread *other;

	if (!space_replace_cache(space, &thread->tracee, thread->supervisor->config)) {
		if (thread->tracee.dying)
			thread_release_stopped(thread, NO_MISS);
		else
			space->evicted = true;
		cache_put(old);
		return;
	}
	space->is_full = false;
	drop_units(space);
	publish_change(thread, true);
	FOR_EACH_THREAD(other, thread->supervisor) {
		struct context *context = other->stream.context;

		if (other->space != space || !context)
			continue;
		stream_unbind(&other->stream);
		stream_bind(&other->stream, space->cache, context);
		if (other->refused == ENGINE_MISS_NO_ROOM)
			other->refused = NO_MISS;
	}
	cache_put(old);
}
