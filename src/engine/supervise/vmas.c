/* Keeps track of what is executable in a space. A change costs the same in a space of any size. */
#include "engine/supervise/vmas.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "engine/supervise/vma_table.h"
#include "engine/translate/sequence.h"
#include "engine/translate/translate.h"
#include "process/procfs.h"

/* ---- Code that can change with no call that we see ---- */

static bool is_writable(const struct space *space, const struct mapping *mapping)
{
	if (mapping->prot & PROT_WRITE || mapping->flags == MAP_SHARED)
		return true;
	/* Mutable code reads its source, so that has to be readable. */
	return mapping->prot & PROT_READ &&
	       (space->is_open_for_writing || table_find(&space->writable_files, &mapping->inode));
}

bool vma_is_generated(const struct space *space, const struct vma *vma)
{
	const struct mapping *mapping = &vma->mapping;

	return is_writable(space, mapping) || (!mapping->inode && mapping->prot & PROT_READ &&
					       strcmp(mapping->path, "[vdso]") != 0);
}

static bool find_extent(const void *owner, uint64_t pc, struct extent *extent)
{
	const struct space *space = owner;
	const struct vma *vma = vma_at(&space->vmas, pc);

	if (vma)
		*extent = (struct extent){
			vma->mapping.end,
			vma->module == space->mutable_code || vma_is_generated(space, vma),
			is_writable(space, &vma->mapping),
		};
	return vma;
}

struct extents vmas_extents(const struct space *space)
{
	return (struct extents){ find_extent, space };
}

/* ---- Losing code ---- */

void vmas_serialise(const struct thread *thread)
{
	struct thread *other;

	__atomic_thread_fence(__ATOMIC_SEQ_CST); /* pairs with syscall_end() of the runtime */
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other != thread && other->space == thread->space && other->in_cache &&
		    !LOAD(other->stream.context->in_syscall))
			tracee_interrupt(&other->tracee);
}

void vmas_invalidate(const struct thread *thread)
{
	thread->space->listed.epoch++;
	vma_table_publish(thread->space);
	vmas_serialise(thread);
}

/* The protection of memory that is no longer there. */
#define GONE (-1)

/* Gives a part of a VMA a new @protection. Returns whether translations are lost. */
static bool change(struct space *space, struct vma *vma, uint64_t start, uint64_t end,
		   int protection)
{
	bool drops_code = vma->module && vma->module != space->mutable_code;
	struct mapping old = vma->mapping;
	bool pristine = vma->pristine;

	start = MAX(start, old.start);
	end = MIN(end, old.end);
	vma->mapping.path = NULL;
	vma_table_remove(space, vma);
	vma_set_remove(&space->vmas, vma);
	if (old.start < start)
		vma_set_add(&space->vmas, &old, old.start, start)->pristine = pristine;
	if (old.end > end)
		vma_set_add(&space->vmas, &old, end, old.end)->pristine = pristine;
	if (protection != GONE)
		vma_set_add(&space->vmas, &old, start, end)->mapping.prot = protection;
	if (space->mutable_code) {
		/* The rest of a file has lost its module too, and may get one that is not mutable.
		 */
		translate_suspend(space->cache, space->mutable_code, old.inode ? old.start : start,
				  old.inode ? old.end : end);
		sequence_forget(space->mutable_code, start, end);
	}
	free((char *)old.path);
	return drops_code;
}

static bool remove_vma(struct space *space, struct vma *vma)
{
	return change(space, vma, 0, UINT64_MAX, GONE);
}

/* Or 0 for a range that the kernel refuses. */
static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start % PAGE_SIZE ? 0 : start + roundup(size, PAGE_SIZE);
}

void vmas_protect(struct thread *thread, uint64_t start, uint64_t size, int protection)
{
	uint64_t end = end_of(start, size);
	bool drops_code = false;

	for (struct vma *vma; (vma = vma_set_first(&thread->space->vmas, start, end));) {
		uint64_t next = vma->mapping.end, first = MAX(start, vma->mapping.start);
		bool was_open = !(~vma->mapping.prot & (PROT_WRITE | PROT_EXEC));

		if ((int)vma->mapping.prot != protection)
			drops_code |= change(thread->space, vma, start, end, protection);
		/* It has been filled since it was announced, perhaps with a copy of a file's code.
		 */
		if (was_open && protection == (PROT_READ | PROT_EXEC))
			thread_announce(thread, &vma_at(&thread->space->vmas, first)->mapping);
		start = next;
	}
	if (drops_code)
		vmas_invalidate(thread);
}

void vmas_retire(struct thread *thread, uint64_t start, uint64_t size)
{
	vmas_protect(thread, start, size, GONE);
}

void vmas_discard(struct thread *thread, uint64_t start, uint64_t size)
{
	uint64_t end = end_of(start, size);

	for (struct vma *vma; (vma = vma_set_first(&thread->space->vmas, start, end));) {
		start = vma->mapping.end;
		if (!vma->pristine && !vma_is_generated(thread->space, vma))
			vmas_retire(thread, vma->mapping.start, start - vma->mapping.start);
	}
}

void vmas_review_writable(struct thread *thread)
{
	struct space *space = thread->space;
	struct vma *vma;
	bool drops_code = false;

	FOR_EACH_VMA(vma, &space->vmas) {
		if (!is_writable(space, &vma->mapping))
			continue;
		vma->pristine = false;
		if (vma->module && vma->module != space->mutable_code) {
			vma_table_remove(space, vma);
			module_put(vma->module);
			vma->module = NULL;
			drops_code = true;
		} else if (space->mutable_code) {
			translate_suspend(space->cache, space->mutable_code, vma->mapping.start,
					  vma->mapping.end);
		}
	}
	if (drops_code)
		vmas_invalidate(thread);
}

/* ---- Finding code ---- */

void vmas_add(struct thread *thread, const struct mapping *mapping, uint64_t start, uint64_t end,
	      bool pristine)
{
	struct space *space = thread->space;

	if (mapping->start == space->cache->base && !space->unmapped)
		return;
	for (start = MAX(start, mapping->start), end = MIN(end, mapping->end); start < end;) {
		const struct vma *known = vma_set_first(&space->vmas, start, end);
		uint64_t gap_end = known ? known->mapping.start : end;

		if (start < gap_end) {
			struct vma *vma = vma_set_add(&space->vmas, mapping, start, gap_end);

			vma->pristine = pristine;
			if (mapping->inode)
				table_get(&thread->supervisor->code_files, &mapping->inode);
			vma_table_watch(space, start, gap_end);
			thread_announce(thread, &vma->mapping);
		}
		start = known ? known->mapping.end : end;
	}
}

static bool read_maps(struct thread *thread, uint64_t start, uint64_t end, struct maps *maps)
{
	if (remote_maps(&thread->space->memory, start, end, maps))
		return true;
	if (!procfs_is_leaving(thread->task.tid))
		process_release(thread->supervisor, thread->task.pid, FALLBACK_NO_ACCESS);
	return false;
}

void vmas_scan(struct thread *thread, uint64_t start, uint64_t size, bool pristine)
{
	uint64_t end = end_of(start, size);
	struct maps maps;

	if (!read_maps(thread, start, end, &maps))
		return;
	for (size_t i = 0; i < maps.executable.count; i++)
		vmas_add(thread, &maps.executable.items[i], start, end, pristine);
	maps_free(&maps);
}

struct vma *vmas_find(struct thread *thread, uint64_t pc)
{
	struct vma_set *vmas = &thread->space->vmas;
	struct vma *vma = vma_at(vmas, pc);
	const struct mapping *mapping;
	struct maps maps;

	if (vma || pc >= USER_SPACE || !read_maps(thread, pc, pc + 1, &maps))
		return vma;
	mapping = mapping_list_find(&maps.executable, pc, pc + 1);
	if (mapping) {
		const struct vma *before, *after;

		vmas_retire(thread, pc & PAGE_MASK, PAGE_SIZE);
		/* Only the gap around it, as the kernel may have merged any number of VMAs. */
		before = vma_set_last(vmas, mapping->start, pc);
		after = vma_set_first(vmas, pc, mapping->end);
		vmas_add(thread, mapping, before ? before->mapping.end : 0,
			 after ? after->mapping.start : UINT64_MAX, false);
	}
	maps_free(&maps);
	return vma_at(vmas, pc);
}

static bool is_part_of(const struct mapping *part, const struct mapping *whole)
{
	return whole && part->start >= whole->start && part->end <= whole->end &&
	       part->prot == whole->prot && part->flags == whole->flags &&
	       part->inode == whole->inode && part->major == whole->major &&
	       part->minor == whole->minor &&
	       (!part->inode || part->offset - part->start == whole->offset - whole->start);
}

void vmas_update(struct thread *thread, const struct maps *maps, bool pristine)
{
	bool drops_code = false;

	for (struct vma *vma = LIST_FIRST(&thread->space->vmas.all), *next; vma; vma = next) {
		const struct mapping *known = &vma->mapping;

		next = LIST_NEXT(vma, in_all);
		if (!is_part_of(known,
				mapping_list_find(&maps->executable, known->start, known->end)))
			drops_code |= remove_vma(thread->space, vma);
	}
	for (size_t i = 0; i < maps->executable.count; i++)
		vmas_add(thread, &maps->executable.items[i], 0, USER_SPACE, pristine);
	if (drops_code)
		vmas_invalidate(thread);
}

void vmas_rescan(struct thread *thread)
{
	struct maps maps;

	if (!read_maps(thread, 0, UINT64_MAX, &maps))
		return;
	vmas_update(thread, &maps, false);
	maps_free(&maps);
}
