/* How threads begin, change programs and end. */
#include <linux/sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "engine/supervise/auxv.h"
#include "engine/supervise/supervisor.h"
#include "engine/supervise/vma_table.h"
#include "process/procfs.h"

bool family_clone_flags(const struct thread *parent, const struct syscall *call, uint64_t *flags)
{
	switch (call->number) {
	case SYS_clone:
		*flags = call->args[0];
		return true;
	case SYS_clone3:
		return thread_read(parent, call->args[0], flags, sizeof(*flags));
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
	if (flags & CLONE_VM) {
		child->space = space_get(parent->space);
		child->in_vfork = flags & CLONE_VFORK;
		return;
	}
	child->space = space_fork(parent->space, child->task.tid);
	if (!child->space)
		thread_release(child, FALLBACK_NO_ACCESS);
}

/* Its parent was in the call as we attached, and has no space yet. */
static void attach_child(struct thread *child, uint64_t flags)
{
	child->was_attached = true;
	child->filter_is_stale = true;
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
	struct syscall call = syscall_from_registers(&parent->tracee.regs);
	struct engine_task task = parent->task;
	struct thread *child;
	uint64_t flags = 0;
	bool understood = family_clone_flags(parent, &call, &flags);

	if (tid <= 0 || thread_find(parent->supervisor, tid) || !tracee_is_ours(tid))
		return NULL;
	task.parent_pid = task.pid;
	task.parent_tid = task.tid;
	task.tid = tid;
	if (!(flags & CLONE_THREAD))
		task.pid = tid;
	stream_drain(&parent->stream);
	child = thread_new(parent->supervisor, &task, parent);
	tracee_set_filter(&child->tracee, parent->tracee.filter);
	child->forbids_tsc = parent->forbids_tsc;
	child->forbidden_syscall = parent->forbidden_syscall;
	if (parent->in_cache)
		child->birth_pc = context_pc(parent->stream.context, REASON_AFTER_SYSCALL);

	if (!understood)
		thread_release(child,
			       call.number == SYS_clone3 ? FALLBACK_NO_ACCESS : FALLBACK_32_BIT);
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
	if (parent->in_cache)
		thread_continue(parent);
	else
		tracee_resume(&parent->tracee, PTRACE_SYSCALL, 0);
	return child;
}

struct thread *family_exit(struct thread *thread)
{
	struct syscall call = syscall_from_registers(&thread->tracee.regs);
	struct thread *child = NULL;
	struct recovery recovery;
	uint64_t flags;

	/* The kernel sends no event for a thread that is killed in the middle of a fork. */
	if (thread->space && family_clone_flags(thread, &call, &flags))
		child = adopt(thread, (pid_t)thread->tracee.regs.rax);
	thread_exit_cache(thread, &recovery);
	thread_check_name(thread);
	orphans_note_exit(thread);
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
	/* Without a space we have not followed its system calls. */
	thread->filter_is_stale |= !thread->space;
	thread_begin_program(thread);
	if (!tracee_load(&thread->tracee))
		return;
	if (supervisor->config->isa)
		auxv_show_isa(&thread->tracee, supervisor->config->isa);
	/* We can make no call of our own until this one has returned. */
	tracee_resume(&thread->tracee, PTRACE_SYSCALL, 0);
}

/* A filter or a limit stays, so going on with the process that we were given has no point. */
static void refuse_to_attach(const struct thread *thread, enum fallback_cause cause)
{
	struct supervisor *supervisor = thread->supervisor;

	if (thread->task.pid != supervisor->config->pid || supervisor->last_in_cache.pid)
		return;
	if (cause == FALLBACK_NO_DESCRIPTOR)
		supervisor->has_failed = error_set(
			supervisor->error,
			"cannot attach to process %d: it has no descriptor to spare for our memory; raise its limit with 'prlimit --nofile'",
			thread->task.pid);
	if (cause == FALLBACK_SECCOMP)
		supervisor->has_failed = error_set(
			supervisor->error,
			"cannot attach to process %d: its seccomp filter forbids %s, which it would have to call to share memory with us",
			thread->task.pid, thread->forbidden_syscall);
}

enum fallback_cause family_make_space(struct thread *thread, const struct maps *maps)
{
	pid_t tid = thread->task.tid;
	enum fallback_cause cause;

	if (thread->tracee.regs.cs != USER_CS)
		return FALLBACK_32_BIT;
	thread->space = space_new(tid);
	if (!thread->space)
		return FALLBACK_NO_ACCESS;
	thread->space->locks_memory = procfs_status(tid, "VmLck", 0, 10);
	cause = install_memory(thread, maps, is_attached_copy(thread));
	if (cause != NO_FALLBACK) {
		space_put(thread->space);
		thread->space = NULL;
		refuse_to_attach(thread, cause);
		return cause;
	}
	data_maps_exec(thread);
	/* Code that was running before we came may have been changed since it was mapped. */
	vmas_update(thread, maps, !engine_is_attached(thread->supervisor->config));
	return NO_FALLBACK;
}

/* Threads that we have attached to come with none, and the first to stop makes it. */
static enum fallback_cause find_space(struct thread *thread)
{
	const struct thread *other;
	enum fallback_cause cause;
	struct maps maps;

	FOR_EACH_THREAD(other, thread->supervisor) {
		struct space *space = other->space ?: other->pending_space;

		if (thread->was_attached && space && other->task.pid == thread->task.pid) {
			thread->space = space_get(space);
			return NO_FALLBACK;
		}
	}
	if (!maps_read(&maps, thread->task.tid))
		return FALLBACK_NO_ACCESS;
	cause = family_make_space(thread, &maps);
	maps_free(&maps);
	return cause;
}

/*
 * A thread that has run untraced may have turned rdtsc off, which the runtime uses. That fault
 * would cost a thread that blocks SIGSEGV its handler. Others only lose a window, so they are
 * spared the call.
 */
static enum fallback_cause check_tsc(struct thread *thread, const struct injector *injector)
{
	const struct supervisor *supervisor = thread->supervisor;
	struct context *context = thread->stream.context;

	if (!engine_is_attached(supervisor->config) ||
	    (supervisor->windows && !thread->forbids_tsc &&
	     !(tracee_blocked_signals(&thread->tracee) & signal_bit(SIGSEGV))))
		return NO_FALLBACK;
	context->pointer = PR_TSC_ENABLE;
	inject(injector, SYSCALL(prctl, PR_GET_TSC, thread->stream.address + CONTEXT_POINTER));
	thread->forbids_tsc = context->pointer != PR_TSC_ENABLE;
	return thread->forbids_tsc && supervisor->windows ? FALLBACK_NO_TSC : NO_FALLBACK;
}

static enum fallback_cause equip(struct thread *thread)
{
	enum fallback_cause cause = thread->space ? NO_FALLBACK : find_space(thread);
	struct space *space = thread->space;
	struct injector injector;
	struct context *context;
	long failure;

	if (cause != NO_FALLBACK || space->evicted)
		return cause;
	space->memory.tid = thread->task.tid;
	if (space->unsure) {
		space->unsure = false;
		vmas_rescan(thread);
		vma_table_rewrite(space);
	}
	injector = install_injector(thread);
	failure = contexts_take(&space->contexts, &injector, space->cache, &context);
	if (failure)
		return install_failure(thread, failure);
	stream_bind(&thread->stream, space->cache, context,
		    contexts_address(&space->contexts, context));
	return check_tsc(thread, &injector);
}

void family_equip(struct thread *thread)
{
	enum fallback_cause cause = thread->stream.context ? NO_FALLBACK : equip(thread);

	/* If another thread's exec has killed it, the process goes on. */
	if (cause != NO_FALLBACK && tracee_is_dying(&thread->tracee))
		thread_release(thread, NO_FALLBACK);
	else if (cause != NO_FALLBACK)
		process_release(thread->supervisor, thread->task.pid, cause);
}
