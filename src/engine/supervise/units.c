/* Gives each region its unit, has its code translated, and starts afresh when the cache is full. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine/process/map_files.h"
#include "engine/process/procfs.h"
#include "engine/supervise/object.h"
#include "engine/supervise/region_table.h"
#include "engine/supervise/regions.h"
#include "engine/translate/sequence.h"
#include "engine/translate/translate.h"

/* A file that changed this recently could change again and keep its time stamp. */
#define TIME_STAMP_GRAIN (2 * SECOND)

/* Returns false if other processes cannot be trusted to have the same code there. */
static bool identify(const struct region *region, int fd, struct file_identity *identity)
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
	if (fstat(fd, &file) < 0 || !file.st_nlink)
		return false;
	identity->size = file.st_size;
	identity->changed_ns = clock_ns(file.st_ctim);
	clock_gettime(CLOCK_REALTIME, &now);
	return identity->changed_ns + TIME_STAMP_GRAIN < clock_ns(now);
}

/* The program, the libraries that it names and the vdso are never unloaded. */
static bool is_there_for_good(const struct thread *thread, const struct engine_mapping *mapping,
			      int fd)
{
	struct procfs_path program = procfs_path(thread->task.tid, "exe");
	char name[PATH_MAX] = "";
	bool is_needed;
	int program_fd;

	if (!mapping->inode)
		return !strcmp(mapping->path, "[vdso]");
	if (readlink(program.text, name, sizeof(name) - 1) > 0 && !strcmp(name, mapping->path))
		return true;
	program_fd = open(program.text, O_RDONLY | O_CLOEXEC);
	if (program_fd < 0)
		return false;
	is_needed = object_needs(program_fd, fd);
	close(program_fd);
	return is_needed;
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
static void find_sequences(struct unit *unit, const struct space *space,
			   const struct engine_mapping *mapping, int fd)
{
	uint64_t size, table = object_find_sequences(fd, mapping, &size);

	for (uint64_t at = 0; at < size; at += sizeof(struct rseq_cs))
		sequence_add(unit, &space->memory, table + at);
}

static bool give_fluid_unit(const struct thread *thread, struct region *region, int fd)
{
	struct space *space = thread->space;

	if (!space->fluid) {
		space->fluid = cache_new_fluid_unit(space->cache, regions_extents(space));
		if (!space->fluid) {
			ask_for_room(thread);
			return false;
		}
		region_table_publish(space);
	}
	region->unit = unit_get(space->fluid);
	if (region->mapping.inode)
		find_sequences(region->unit, space, &region->mapping, fd);
	return true;
}

static struct unit *read_unit(const struct thread *thread, const struct engine_mapping *mapping,
			      int fd)
{
	struct cache *cache = thread->space->cache;
	struct unit *unit = cache_new_unit(cache, mapping->start, mapping->end);

	if (!unit || !mapping->inode)
		return unit;
	find_sequences(unit, thread->space, mapping, fd);
	if (cache->mode == ENGINE_MEMORY)
		object_find_hooks(unit, fd, mapping, thread->supervisor->config->hooks);
	return unit;
}

static bool give_fixed_unit(const struct thread *thread, struct region *region, int fd)
{
	struct cache *cache = thread->space->cache;
	struct file_identity identity;
	bool shareable = identify(region, fd, &identity);

	region->unit = shareable ? cache_find_unit(cache, &identity) : NULL;
	if (!region->unit) {
		region->unit = read_unit(thread, &region->mapping, fd);
		if (!region->unit)
			return false;
		if (shareable)
			cache_share_unit(cache, &identity, region->unit);
	}
	return true;
}

static bool give_unit(const struct thread *thread, struct region *region)
{
	int fd = map_files_open(thread->task.tid, &region->mapping);
	bool is_generated = region_is_generated(thread->space, region);
	/* Between windows, and in other threads, we see no system call. */
	bool changes_unseen = !is_generated && thread->supervisor->windows &&
			      !is_there_for_good(thread, &region->mapping, fd);
	/* Fluid code needs no entry in the runtime's table of regions. */
	bool overflows = thread->space->listed.entries.count == MAX_REGIONS &&
			 region->mapping.prot & PROT_READ;
	bool is_given;

	if (is_generated || overflows || (changes_unseen && !thread->space->is_alone)) {
		is_given = give_fluid_unit(thread, region, fd);
	} else {
		region->is_provisional = changes_unseen;
		is_given = give_fixed_unit(thread, region, fd);
	}
	if (fd >= 0)
		close(fd);
	return is_given;
}

/* Gives the unit that holds @pc, or returns why there is none. */
static enum engine_miss find_unit(struct thread *thread, uint64_t pc, struct unit **unit)
{
	struct region *region = regions_find(thread, pc);

	if (thread->released)
		return thread->released_for == NO_MISS ? ENGINE_MISS_NO_ROOM : thread->released_for;
	if (!region)
		return ENGINE_MISS_INSTRUCTION;
	if (!region->unit && !give_unit(thread, region))
		return ENGINE_MISS_NO_ROOM;
	if (!region->unit->fluid)
		region_table_add(thread->space, region);
	*unit = region->unit;
	return NO_MISS;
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
		translate(space->cache, unit, &space->memory, pc, variant, &miss);
	else if (unit->fluid)
		translate_again(space->cache, unit, &space->memory, pc, *stale, &miss);
	else /* a file has taken its place, but a table still leads to the old code */
		regions_invalidate(thread);
	if (miss == ENGINE_MISS_NO_ROOM)
		ask_for_room(thread);
	return miss;
}

/* The kernel joins mappings that have become alike, and an instruction may lie across the seam. */
static bool heal_seam(struct thread *thread, uint64_t pc)
{
	const struct region *region = region_at(&thread->space->regions, pc);
	uint64_t start, size;

	if (!region || region->mapping.end - pc >= MAX_INSN_LENGTH)
		return false;
	start = region->mapping.start;
	region = regions_find(thread, region->mapping.end);
	if (!region)
		return false;
	size = region->mapping.end - start;
	regions_retire(thread, start, size);
	regions_scan(thread, start, size, false);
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

enum engine_miss units_translate(struct thread *thread, uint64_t pc, unsigned variant)
{
	return translate_over_seams(thread, pc, variant, NULL);
}

enum engine_miss units_refresh(struct thread *thread, uint64_t pc, uint32_t stale)
{
	return translate_over_seams(thread, pc, 0, &stale);
}

void units_abort_sequence(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	const struct region *region = region_at(&thread->space->regions, regs->rip);
	const struct sequence *sequence =
		region && region->unit ? sequence_at(region->unit, regs->rip) : NULL;
	uint64_t word = thread->stream.context->rseq_cs, armed;

	if (!context_has_rseq(thread->stream.context))
		return;
	if (sequence)
		regs->rip = sequence->abort;
	/* The kernel kills a thread whose descriptor it cannot read, and the cache may go. */
	if (sequence || (thread->space->cache->guards_sequences &&
			 space_read(thread->space, word, &armed, sizeof(armed)) &&
			 armed - thread->space->cache->base < CACHE_MAX_SIZE))
		space_write(thread->space, word, &(uint64_t){ 0 }, sizeof(armed));
}

void units_renew(struct thread *thread)
{
	struct space *space = thread->space;
	struct cache *old = cache_get(space->cache);
	enum engine_miss miss = install_empty_cache(thread);
	struct thread *other;

	if (miss != NO_MISS) {
		if (tracee_is_dying(&thread->tracee))
			thread_release_stopped(thread, NO_MISS);
		else
			space_evict(space, miss);
		cache_put(old);
		return;
	}
	FOR_EACH_THREAD(other, thread->supervisor) {
		struct context *context = other->stream.context;

		if (other->space != space || !context)
			continue;
		stream_unbind(&other->stream);
		stream_bind(&other->stream, space->cache, context, other->stream.address);
		if (other->refused == ENGINE_MISS_NO_ROOM)
			other->refused = NO_MISS;
	}
	cache_put(old);
}
