/* How threads begin, change programs and end. */
#include <linux/sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "engine/process/auxv.h"
#include "engine/process/procfs.h"
#include "engine/supervise/supervisor.h"

/* Returns false if the thread is in no call that we know to make a child. */
static bool clone_flags(const struct thread *parent, uint64_t *flags)
{
	const struct user_regs_struct *regs = &parent->tracee.regs;

	switch ((uint32_t)regs->orig_rax) {
	case SYS_clone:
		*flags = regs->rdi;
		return true;
	case SYS_clone3:
		return tracee_read(&parent->tracee, regs->rdi, flags, sizeof(*flags));
	case SYS_fork:
		*flags = 0;
		return true;
	case SYS_vfork:
		*flags = CLONE_VM | CLONE_VFORK;
		return true;
	default:
		return false;
	}
}

static void inherit_space(struct thread *child, const struct thread *parent, uint64_t flags)
{
	enum engine_miss miss;

	if (flags & CLONE_VM) {
		child->space = space_get(parent->space);
		child->in_vfork = flags & CLONE_VFORK;
		return;
	}
	child->space = space_fork(parent->space, child->task.tid, &miss);
	if (!child->space)
		thread_release(child, miss);
}

/* Its parent was in the call as we attached, and has no space yet. */
static void attach_child(struct thread *child, uint64_t flags)
{
	child->was_attached = true;
	child->in_vfork = flags & CLONE_VM && !(flags & CLONE_THREAD);
}

/* Such a fork may have copied what another thread was given meanwhile. */
static bool is_attached_copy(const struct thread *thread)
{
	return thread->was_attached && thread->task.parent_pid &&
	       thread->task.parent_pid != thread->task.pid;
}

static struct thread *adopt(struct thread *parent, pid_t tid)
{
	struct call call = call_from_registers(&parent->tracee.regs);
	struct engine_task task = parent->task;
	struct thread *child;
	uint64_t flags = 0;
	bool understood = clone_flags(parent, &flags);

	if (tid <= 0 || thread_find(parent->supervisor, tid) || !tracee_is_ours(tid))
		return NULL;
	task.parent_pid = task.pid;
	task.parent_tid = task.tid;
	task.tid = tid;
	if (!(flags & CLONE_THREAD))
		task.pid = tid;
	stream_drain(&parent->stream);
	child = thread_new(parent->supervisor, &task, parent);
	if (parent->in_cache)
		child->birth_pc = context_pc(parent->stream.context, REASON_AFTER_CALL);

	if (!understood)
		thread_release(child, ENGINE_MISS_32_BIT);
	else if (parent->in_cache || (parent->space && !parent->released))
		inherit_space(child, parent, flags);
	else if (!parent->released)
		attach_child(child, flags);
	if (parent->released)
		thread_release(child, parent->released_for);
	if (flags & CLONE_THREAD)
		data_maps_stack(child, &call);
	return child;
}

struct thread *family_clone(struct thread *parent)
{
	unsigned long tid = 0;
	struct thread *child;

	ptrace(PTRACE_GETEVENTMSG, parent->task.tid, NULL, &tid);
	child = adopt(parent, (pid_t)tid);
	tracee_resume(&parent->tracee, parent->in_cache ? PTRACE_CONT : PTRACE_SYSCALL, 0);
	return child;
}

struct thread *family_exit(struct thread *thread)
{
	struct thread *child = NULL;
	struct recovery recovery;
	uint64_t flags;

	/* The kernel sends no event for a thread that is killed in the middle of a fork. */
	if (thread->space && clone_flags(thread, &flags))
		child = adopt(thread, (pid_t)thread->tracee.regs.rax);
	transit_leave(thread, &recovery);
	thread_check_name(thread);
	thread->tracee.interrupted = false;
	tracee_resume(&thread->tracee, PTRACE_DETACH, 0);
	thread_end(thread);
	return child;
}

void family_exec(struct supervisor *supervisor, pid_t pid)
{
	unsigned long former = pid;
	struct thread *thread;

	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
	/* One that we seized during its exec has its new id already. */
	thread = thread_find(supervisor, (pid_t)former) ?: thread_find(supervisor, pid);
	if (!thread) {
		ptrace(PTRACE_DETACH, pid, NULL, NULL);
		return;
	}
	thread_begin_program(thread);
	if (!tracee_load(&thread->tracee))
		return;
	if (supervisor->config->isa)
		auxv_show_isa(&thread->tracee, supervisor->config->isa);
	/* We can make no call of our own until this one has returned. */
	tracee_resume(&thread->tracee, PTRACE_SYSCALL, 0);
}

static struct cache *cache_for(struct supervisor *supervisor, pid_t pid)
{
	struct rlimit limit;
	struct cache **cache;
	size_t size;

	if (prlimit(pid, RLIMIT_AS, NULL, &limit) < 0)
		getrlimit(RLIMIT_AS, &limit);
	size = space_cache_size(limit.rlim_cur);
	if (!size)
		return NULL;
	cache = size == CACHE_MAX_SIZE ? &supervisor->cache : &supervisor->small_cache;
	if (!*cache || (*cache)->segment.size != size || cache_is_half_full(*cache)) {
		cache_put(*cache);
		*cache = cache_new(size, supervisor->config);
	}
	return *cache;
}

enum engine_miss family_make_space(struct thread *thread, const struct maps *maps)
{
	struct supervisor *supervisor = thread->supervisor;
	enum engine_miss miss = ENGINE_MISS_NO_ROOM;
	struct cache *cache;

	if (thread->tracee.regs.cs != USER_CS)
		return ENGINE_MISS_32_BIT;
	cache = cache_for(supervisor, thread->task.pid);
	if (cache)
		thread->space = space_new(&thread->tracee, maps, cache, &supervisor->doorbell,
					  is_attached_copy(thread), &miss);
	if (!thread->space)
		return miss;
	data_maps_exec(thread);
	/* Code that was running before we came may have been changed since it was mapped. */
	regions_update(thread, maps, 0, engine_is_guest(supervisor->config) ? 0 : UINT64_MAX);
	return NO_MISS;
}

/* Threads that we have attached to come with none, and the first to stop makes it. */
static enum engine_miss find_space(struct thread *thread)
{
	const struct thread *other;
	enum engine_miss miss;
	struct maps maps;

	FOR_EACH_THREAD(other, thread->supervisor) {
		struct space *space = other->space ?: other->bequest;

		if (thread->was_attached && space && other->task.pid == thread->task.pid) {
			thread->space = space_get(space);
			return NO_MISS;
		}
	}
	if (!maps_read(&maps, thread->task.tid))
		return ENGINE_MISS_NO_ACCESS;
	miss = family_make_space(thread, &maps);
	maps_free(&maps);
	return miss;
}

static enum engine_miss equip(struct thread *thread)
{
	enum engine_miss miss = thread->space ? NO_MISS : find_space(thread);
	struct context *context;

	if (miss != NO_MISS || thread->space->evicted)
		return miss;
	if (thread->space->unsure) {
		thread->space->unsure = false;
		thread->space->epoch++;
		regions_scan(thread, 0, 0);
	}
	context = space_take_context(thread->space, &thread->tracee, &miss);
	if (context)
		stream_bind(&thread->stream, thread->space->cache, context,
			    space_context_address(thread->space, context));
	return miss;
}

void family_equip(struct thread *thread)
{
	enum engine_miss miss = thread->stream.context ? NO_MISS : equip(thread);

	/* If another thread's exec has killed it, the process goes on. */
	if (miss != NO_MISS && tracee_is_dying(&thread->tracee))
		thread_release(thread, NO_MISS);
	else if (miss != NO_MISS)
		process_release(thread->supervisor, thread->task.pid, miss);
}
