/* Puts our memory in an address space, and takes it out again. */
#include "engine/supervise/space.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/process/procfs.h"

/* Our memory counts against the program's limit, so it takes only this share of it. */
#define LIMIT_SHARE    16
#define MIN_CACHE_SIZE 0x400000

#define PRIVATE_SIZE   (REGIONS_BASE + REGIONS_SIZE - TABLES_BASE)
#define MAX_BLOCK_BITS 8
#define MAX_OCCUPIED   16 /* addresses to try for a block */

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

size_t space_cache_size(uint64_t limit)
{
	for (size_t size = CACHE_MAX_SIZE; size >= MIN_CACHE_SIZE; size /= 2)
		if (size <= limit / LIMIT_SHARE)
			return size;
	return 0;
}

static uint64_t call_site(const struct space *space)
{
	return CACHE_BASE + cache_gates(space->cache)->system_call;
}

static enum engine_miss miss_for(long error)
{
	return error == -EACCES || error == -EPERM ? ENGINE_MISS_NO_ACCESS : ENGINE_MISS_NO_ROOM;
}

/* Returns 0 or a negated errno. */
static long attach(struct tracee *tracee, uint64_t site, const struct segment *segment,
		   uint64_t address, int flags)
{
	const struct call call = { SYS_shmat, { segment->id, address, flags }, 0 };
	long result = tracee_inject(tracee, site, call);

	if (result == -EACCES) {
		segment_lend(segment, procfs_status(tracee->tid, "Gid", 1, 10),
			     flags & SHM_RDONLY ? R_OK | X_OK : R_OK | W_OK);
		result = tracee_inject(tracee, site, call);
	}
	return call_failed(result) ? result : 0;
}

static struct space *open_space(pid_t tid, struct cache *cache, enum engine_miss *miss)
{
	int memory = open(procfs_path(tid, "mem").text, O_RDWR | O_CLOEXEC);
	struct space *space;

	if (memory < 0) {
		*miss = miss_for(-errno);
		return NULL;
	}
	space = memory_new(1, sizeof(*space));
	space->users = 1;
	space->cache = cache_get(cache);
	space->memory = memory;
	space->next_block = CONTEXTS_BASE;
	return space;
}

/* Any two such bytes will do. The vdso has some, and comes last. Returns 0 if there are none. */
static uint64_t find_syscall(const struct space *space, const struct maps *maps)
{
	static const uint8_t syscall[SYSCALL_LENGTH] = { 0x0f, 0x05 };
	uint8_t page[PAGE_SIZE];

	for (size_t i = maps->executable.count; i--;) {
		const struct engine_mapping *mapping = &maps->executable.items[i];

		for (uint64_t at = mapping->start;
		     at < mapping->end && !(mapping->prot & PROT_WRITE) &&
		     space_read(space, at, page, sizeof(page));
		     at += sizeof(page)) {
			const uint8_t *found = memmem(page, sizeof(page), syscall, sizeof(syscall));

			if (found)
				return at + (found - page);
		}
	}
	return 0;
}

static void unmap(struct tracee *tracee, uint64_t site, uint64_t start, uint64_t size)
{
	tracee_inject(tracee, site, (struct call){ SYS_munmap, { start, size }, 0 });
}

/* A child that we know nothing of would have our memory for good. */
static void keep_from_children(const struct space *space, struct tracee *tracee, uint64_t start,
			       uint64_t size)
{
	if (space->cache->header->has_windows)
		tracee_inject(tracee, call_site(space),
			      (struct call){ SYS_madvise, { start, size, MADV_DONTFORK }, 0 });
}

static long map_private(const struct space *space, struct tracee *tracee)
{
	const struct call call = {
		SYS_mmap,
		{ TABLES_BASE, PRIVATE_SIZE, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1 },
		0,
	};
	long result = tracee_inject(tracee, call_site(space), call);

	if (result != TABLES_BASE)
		return result;
	keep_from_children(space, tracee, TABLES_BASE, PRIVATE_SIZE);
	return 0;
}

static bool is_our_segment(const struct engine_mapping *mapping)
{
	return mapping->start >= ENGINE_MEMORY_START && mapping->end <= ENGINE_MEMORY_END &&
	       !strncmp(mapping->path, "/SYSV", strlen("/SYSV"));
}

static const struct engine_mapping *find_cache(const struct maps *maps)
{
	for (size_t i = 0; i < maps->executable.count; i++)
		if (is_our_segment(&maps->executable.items[i]))
			return &maps->executable.items[i];
	return NULL;
}

enum leftovers space_leftovers(const struct tracee *tracee, const struct maps *maps)
{
	struct doorbell doorbell;

	if (!find_cache(maps))
		return LEFTOVERS_NONE;
	if (!tracee_read(tracee, DOORBELL_BASE, &doorbell, sizeof(doorbell)) ||
	    !(doorbell.life & FUTEX_OWNER_DIED))
		return LEFTOVERS_OWNED;
	return doorbell.occupants ? LEFTOVERS_OCCUPIED : LEFTOVERS_ABANDONED;
}

static void clear_leftovers(struct tracee *tracee, const struct maps *maps, uint64_t site)
{
	const struct engine_mapping *cache = find_cache(maps);

	if (!cache)
		return;
	for (const struct engine_mapping *data = maps->data.items;
	     data < maps->data.items + maps->data.count; data++)
		if (is_our_segment(data))
			unmap(tracee, site, data->start, data->end - data->start);
	unmap(tracee, site, TABLES_BASE, PRIVATE_SIZE);
	unmap(tracee, site, cache->start, cache->end - cache->start);
}

/* Maps all or nothing. Returns 0 or a negated errno. */
static long furnish(const struct space *space, struct tracee *tracee, uint64_t site,
		    const struct segment *doorbell)
{
	const struct segment *cache = &space->cache->segment;
	long result = attach(tracee, site, cache, CACHE_BASE, SHM_RDONLY | SHM_EXEC);

	if (result)
		return result;
	keep_from_children(space, tracee, CACHE_BASE, cache->size);
	result = attach(tracee, call_site(space), doorbell, DOORBELL_BASE, 0);
	if (!result) {
		keep_from_children(space, tracee, DOORBELL_BASE, DOORBELL_SIZE);
		result = map_private(space, tracee);
		if (!result)
			return 0;
		unmap(tracee, call_site(space), DOORBELL_BASE, DOORBELL_SIZE);
	}
	unmap(tracee, call_site(space), CACHE_BASE, cache->size);
	return result;
}

struct space *space_new(struct tracee *tracee, const struct maps *maps, struct cache *cache,
			const struct segment *doorbell, bool is_copy, enum engine_miss *miss)
{
	struct space *space = open_space(tracee->tid, cache, miss);
	uint64_t site;
	long result;

	if (!space)
		return NULL;
	space->epoch = 1;
	site = procfs_shares_ipc(tracee->tid) ? find_syscall(space, maps) : 0;
	if (site && (is_copy || space_leftovers(tracee, maps) == LEFTOVERS_ABANDONED))
		clear_leftovers(tracee, maps, site);
	result = site ? furnish(space, tracee, site, doorbell) : -EACCES;
	if (!result)
		return space;
	*miss = miss_for(result);
	space_put(space);
	return NULL;
}

/* The inode of a System V segment is its id. */
static bool has_segment(const struct engine_mapping *mappings, size_t count,
			const struct segment *segment, uint64_t address)
{
	uint64_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (mappings[i].inode == (uint64_t)segment->id &&
		    mappings[i].start - mappings[i].offset == address)
			found += mappings[i].end - mappings[i].start;
	return found >= segment->size;
}

bool space_is_in(const struct space *space, const struct maps *maps)
{
	for (size_t i = 0; i < space->blocks.count; i++)
		if (!has_segment(maps->data.items, maps->data.count,
				 &space->blocks.items[i].segment, space->blocks.items[i].address))
			return false;
	return has_segment(maps->executable.items, maps->executable.count, &space->cache->segment,
			   CACHE_BASE);
}

struct space *space_get(struct space *space)
{
	space->users++;
	return space;
}

struct space *space_fork(const struct space *parent, pid_t child, enum engine_miss *miss)
{
	struct space *space = open_space(child, parent->cache, miss);

	if (!space)
		return NULL;
	space->evicted = parent->evicted;
	space->unmapped = parent->unmapped;
	space->sequence = parent->sequence;
	space->epoch = parent->epoch;
	space->heap_start = parent->heap_start;
	space->heap_end = parent->heap_end;
	space->unsure = parent->users > 1 || parent->fluid;
	for (size_t i = 0; i < parent->regions.count; i++) {
		struct region region = parent->regions.items[i];

		region.mapping.path = memory_copy_string(region.mapping.path);
		if (region.unit == parent->fluid) /* the two will go their own ways */
			region.unit = NULL;
		if (region.unit)
			unit_get(region.unit);
		VECTOR_PUSH(&space->regions, region);
	}
	return space;
}

void space_put(struct space *space)
{
	if (!space || --space->users)
		return;
	for (size_t i = 0; i < space->regions.count; i++) {
		free((char *)space->regions.items[i].mapping.path);
		unit_put(space->regions.items[i].unit);
	}
	for (size_t i = 0; i < space->blocks.count; i++)
		segment_destroy(&space->blocks.items[i].segment);
	unit_put(space->fluid);
	free(space->regions.items);
	free(space->blocks.items);
	free(space->spare_contexts.items);
	close(space->memory);
	cache_put(space->cache);
	free(space);
}

/* A fork can copy a block before its thread has had the time to forbid that. */
static long place_block(struct space *space, struct tracee *tracee, struct context_block *block)
{
	long result = procfs_shares_ipc(tracee->tid) ? -EINVAL : -EACCES;

	for (int tries = 0; result == -EINVAL && tries < MAX_OCCUPIED; tries++) {
		block->address = space->next_block;
		if (block->address + block->segment.size > CONTEXTS_END)
			break;
		space->next_block += block->segment.size;
		result = attach(tracee, call_site(space), &block->segment, block->address, 0);
	}
	return result;
}

/* Each block is twice the one before, so that threads seldom need a new one. */
static long add_block(struct space *space, struct tracee *tracee)
{
	size_t count = 1UL << (space->blocks.count < MAX_BLOCK_BITS ? space->blocks.count
								    : MAX_BLOCK_BITS);
	struct context_block block;
	size_t size = cache_context_size(space->cache);
	long result;

	if (!segment_create(&block.segment, count * size))
		return -errno;
	result = place_block(space, tracee, &block);
	if (result) {
		segment_destroy(&block.segment);
		return result;
	}
	VECTOR_PUSH(&space->blocks, block);
	while (count--) {
		struct context *context = (void *)((char *)block.segment.memory + count * size);

		context->self = block.address + count * size;
		context->unadvised = count ? 0 : block.segment.size;
		VECTOR_PUSH(&space->spare_contexts, context);
	}
	return 0;
}

struct context *space_take_context(struct space *space, struct tracee *tracee,
				   enum engine_miss *miss)
{
	long result = space->spare_contexts.count ? 0 : add_block(space, tracee);

	if (!result)
		return space->spare_contexts.items[--space->spare_contexts.count];
	*miss = miss_for(result);
	return NULL;
}

uint64_t space_context_address(const struct space *space, const struct context *context)
{
	const struct context_block *block = space->blocks.items;

	while ((uintptr_t)context - (uintptr_t)block->segment.memory >= block->segment.size)
		block++;
	return block->address + ((uintptr_t)context - (uintptr_t)block->segment.memory);
}

void space_return_context(struct space *space, struct context *context)
{
	VECTOR_PUSH(&space->spare_contexts, context);
}

bool space_replace_cache(struct space *space, struct tracee *tracee,
			 const struct engine_config *config)
{
	struct cache *cache = cache_new(space->cache->segment.size, config);
	const uint32_t never = 0;

	/* The call returns into the new one, which has the same runtime. */
	if (!cache || !procfs_shares_ipc(tracee->tid) ||
	    attach(tracee, call_site(space), &cache->segment, CACHE_BASE,
		   SHM_RDONLY | SHM_EXEC | SHM_REMAP)) {
		cache_put(cache);
		return false;
	}
	cache_put(space->cache);
	space->cache = cache;
	keep_from_children(space, tracee, CACHE_BASE, cache->segment.size);
	space_write(space, REGIONS_BASE + offsetof(struct region_table, emptied), &never,
		    sizeof(never));
	return true;
}

void space_unmap(struct space *space, struct tracee *tracee)
{
	if (space->unmapped)
		return;
	for (size_t i = 0; i < space->blocks.count; i++)
		unmap(tracee, call_site(space), space->blocks.items[i].address,
		      space->blocks.items[i].segment.size);
	unmap(tracee, call_site(space), TABLES_BASE, PRIVATE_SIZE);
	unmap(tracee, call_site(space), DOORBELL_BASE, DOORBELL_SIZE);
	unmap(tracee, call_site(space), CACHE_BASE, space->cache->segment.size);
	space->unmapped = !tracee_is_dying(tracee);
}
