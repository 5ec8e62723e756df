/* An address space of the program, and what we know of it. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_SPACE_H
#define SKIDLESS_ENGINE_SUPERVISE_SPACE_H

#include "engine/supervise/contexts.h"
#include "engine/supervise/vma_set.h"

/* A file goes by its inode alone: stat() and the maps can disagree on its device. */
struct inode_row {
	uint64_t key;
};

/* Our copy of the entries in its struct vma_table. */
struct listed_vmas {
	VECTOR(struct vma_entry) entries;
	size_t nr_written; /* from the first, that the runtime has as they are here */
	uint32_t sequence, epoch;
};

struct space {
	unsigned users; /* threads, and in windows its process */
	struct remote memory;
	struct code_cache *cache;  /* NULL until our memory has been installed */
	struct doorbell *doorbell; /* the same */
	struct contexts contexts;

	bool is_full;  /* no thread may enter the cache until it has been replaced */
	bool is_alone; /* in windows: it has one thread, so nothing changes unseen within a window
			*/
	bool evicted;  /* no thread may enter the cache */
	enum fallback_cause evicted_for;
	bool unmapped;	   /* our memory is not there */
	bool locks_memory; /* as in struct injector */
	/* A thread whose system call needs all others out of the cache; or NULL. */
	const struct thread *exclusive;

	struct vma_set vmas;
	struct listed_vmas listed;
	struct module *mutable_code; /* for all VMAs whose code can change, or NULL */
	bool is_open_for_writing;    /* through /proc/PID/mem */
	struct table writable_files; /* mapped ones that the program has opened for writing */
	bool unsure; /* since it was forked, its mappings or its lookup tables may be out of date */

	uint64_t heap_start, heap_end; /* by the results of brk(); 0 until the first */
};

/* Both return NULL if we may not read its memory. The caller is the first user. */
struct space *space_new(pid_t tid);
struct space *space_fork(const struct space *parent, pid_t child);
struct space *space_get(struct space *space);
void space_put(struct space *space);

/* Takes a reference to @cache, and forgets all that was translated into another. */
void space_set_cache(struct space *space, struct code_cache *cache);

static inline void space_evict(struct space *space, enum fallback_cause cause)
{
	space->evicted = true;
	space->evicted_for = cause;
}

static inline bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	return remote_read(&space->memory, address, bytes, size);
}

static inline bool space_write(const struct space *space, uint64_t address, const void *bytes,
			       size_t size)
{
	return remote_write(&space->memory, address, bytes, size);
}

#endif
