/* Gives each VMA its module, has its code translated, and starts afresh when the cache is full. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine/supervise/object.h"
#include "engine/supervise/vma_table.h"
#include "engine/supervise/vmas.h"
#include "engine/translate/sequence.h"
#include "engine/translate/translate.h"
#include "process/map_files.h"
#include "process/procfs.h"

/* A file that changed this recently could change again and keep its time stamp. */
#define TIME_STAMP_GRAIN (2 * SECOND)

/* Returns false if other processes cannot be trusted to have the same code there. */
static bool identify(const struct vma *vma, int fd, struct file_identity *identity)
{
	const struct mapping *mapping = &vma->mapping;
	struct timespec now;
	struct stat file;

	*identity = (struct file_identity){
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.inode = mapping->inode,
		.device = makedev(mapping->major, mapping->minor),
	};
	if (!vma->pristine || !mapping->inode)
		return vma->pristine && !strcmp(mapping->path, "[vdso]");
	if (fstat(fd, &file) < 0 || !file.st_nlink)
		return false;
	identity->size = file.st_size;
	identity->changed_ns = clock_ns(file.st_ctim);
	clock_gettime(CLOCK_REALTIME, &now);
	return identity->changed_ns + TIME_STAMP_GRAIN < clock_ns(now);
}

/* The program, the libraries that it names and the vdso are never unloaded. */
static bool is_there_for_good(const struct thread *thread, const struct mapping *mapping, int fd)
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
static void find_sequences(struct module *module, const struct space *space,
			   const struct mapping *mapping, int fd)
{
	uint64_t size, table = object_find_sequences(fd, mapping, &size);

	for (uint64_t at = 0; at < size; at += sizeof(struct rseq_cs))
		sequence_add(module, &space->memory, table + at);
}

static bool give_mutable_module(const struct thread *thread, struct vma *vma, int fd)
{
	struct space *space = thread->space;

	if (!space->mutable_code) {
		space->mutable_code =
			code_cache_new_mutable_module(space->cache, vmas_extents(space));
		if (!space->mutable_code) {
			ask_for_room(thread);
			return false;
		}
		vma_table_publish(space);
	}
	vma->module = module_get(space->mutable_code);
	if (vma->mapping.inode)
		find_sequences(vma->module, space, &vma->mapping, fd);
	return true;
}

static struct module *read_module(const struct thread *thread, const struct mapping *mapping,
				  int fd)
{
	struct code_cache *cache = thread->space->cache;
	struct module *module = code_cache_new_module(cache, mapping->start, mapping->end);

	if (!module || !mapping->inode)
		return module;
	find_sequences(module, thread->space, mapping, fd);
	if (cache->mode == ENGINE_MEMORY)
		object_find_hooks(module, fd, mapping, thread->supervisor->config->hooks);
	return module;
}

static bool give_fixed_module(const struct thread *thread, struct vma *vma, int fd)
{
	struct code_cache *cache = thread->space->cache;
	struct file_identity identity;
	bool shareable = identify(vma, fd, &identity);

	vma->module = shareable ? code_cache_find_module(cache, &identity) : NULL;
	if (!vma->module) {
		vma->module = read_module(thread, &vma->mapping, fd);
		if (!vma->module)
			return false;
		if (shareable)
			code_cache_share_module(cache, &identity, vma->module);
	}
	return true;
}

static bool give_module(const struct thread *thread, struct vma *vma)
{
	int fd = map_files_open(thread->task.tid, &vma->mapping);
	bool is_generated = vma_is_generated(thread->space, vma);
	/* Between windows, and in other threads, we see no system call. */
	bool changes_unseen = !is_generated && thread->supervisor->windows &&
			      !is_there_for_good(thread, &vma->mapping, fd);
	/* Mutable code needs no entry in the runtime's table of VMAs. */
	bool overflows =
		thread->space->listed.entries.count == MAX_VMAS && vma->mapping.prot & PROT_READ;
	bool is_given;

	if (is_generated || overflows || (changes_unseen && !thread->space->is_alone)) {
		is_given = give_mutable_module(thread, vma, fd);
	} else {
		vma->is_provisional = changes_unseen;
		is_given = give_fixed_module(thread, vma, fd);
	}
	if (fd >= 0)
		close(fd);
	return is_given;
}

/* Gives the module that holds @pc, or returns why there is none. */
static enum fallback_cause find_module(struct thread *thread, uint64_t pc, struct module **module)
{
	struct vma *vma = vmas_find(thread, pc);

	if (thread->released)
		return thread->released_for == NO_FALLBACK ? FALLBACK_NO_ROOM
							   : thread->released_for;
	if (!vma)
		return FALLBACK_INSTRUCTION;
	if (!vma->module && !give_module(thread, vma))
		return FALLBACK_NO_ROOM;
	if (!vma->module->mutable_code)
		vma_table_add(thread->space, vma);
	*module = vma->module;
	return NO_FALLBACK;
}

/* @stale is the number of a version, or NULL. */
static enum fallback_cause translate_in_vma(struct thread *thread, uint64_t pc, unsigned variant,
					    const uint32_t *stale)
{
	struct space *space = thread->space;
	struct module *module;
	enum fallback_cause cause = find_module(thread, pc, &module);

	if (cause != NO_FALLBACK)
		return cause;
	if (!stale)
		translate(space->cache, module, &space->memory, pc, variant, &cause);
	else if (module->mutable_code)
		translate_again(space->cache, module, &space->memory, pc, *stale, &cause);
	else /* a file has taken its place, but a table still leads to the old code */
		vmas_invalidate(thread);
	if (cause == FALLBACK_NO_ROOM)
		ask_for_room(thread);
	return cause;
}

/* The kernel joins mappings that have become alike, and an instruction may lie across the seam. */
static bool heal_seam(struct thread *thread, uint64_t pc)
{
	const struct vma *vma = vma_at(&thread->space->vmas, pc);
	uint64_t start, size;

	if (!vma || vma->mapping.end - pc >= MAX_INSN_LENGTH)
		return false;
	start = vma->mapping.start;
	vma = vmas_find(thread, vma->mapping.end);
	if (!vma)
		return false;
	size = vma->mapping.end - start;
	vmas_retire(thread, start, size);
	vmas_scan(thread, start, size, false);
	return true;
}

static enum fallback_cause translate_over_seams(struct thread *thread, uint64_t pc,
						unsigned variant, const uint32_t *stale)
{
	enum fallback_cause cause = translate_in_vma(thread, pc, variant, stale);

	if (cause == FALLBACK_INSTRUCTION && heal_seam(thread, pc))
		return translate_in_vma(thread, pc, variant, stale);
	return cause;
}

enum fallback_cause modules_translate(struct thread *thread, uint64_t pc, unsigned variant)
{
	return translate_over_seams(thread, pc, variant, NULL);
}

enum fallback_cause modules_refresh(struct thread *thread, uint64_t pc, uint32_t stale)
{
	return translate_over_seams(thread, pc, 0, &stale);
}

void modules_abort_sequence(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	const struct vma *vma = vma_at(&thread->space->vmas, regs->rip);
	const struct sequence *sequence =
		vma && vma->module ? sequence_at(vma->module, regs->rip) : NULL;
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

void modules_renew(struct thread *thread)
{
	struct space *space = thread->space;
	struct code_cache *old = code_cache_get(space->cache);
	enum fallback_cause cause = install_empty_cache(thread);
	struct thread *other;

	if (cause != NO_FALLBACK) {
		if (tracee_is_dying(&thread->tracee))
			thread_release_stopped(thread, NO_FALLBACK);
		else
			space_evict(space, cause);
		code_cache_put(old);
		return;
	}
	FOR_EACH_THREAD(other, thread->supervisor) {
		struct context *context = other->stream.context;

		if (other->space != space || !context)
			continue;
		stream_unbind(&other->stream);
		stream_bind(&other->stream, space->cache, context, other->stream.address);
		if (other->refused == FALLBACK_NO_ROOM)
			other->refused = NO_FALLBACK;
	}
	code_cache_put(old);
}
