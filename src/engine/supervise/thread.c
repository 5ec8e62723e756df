/* The table of threads, and what the observer is told about them. */
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "engine/supervise/supervisor.h"
#include "process/procfs.h"

static const struct engine_observer *observer_of(const struct thread *thread)
{
	return thread->supervisor->config->observer;
}

static void hang_bell(struct thread *thread, pid_t tid)
{
	thread->task.tid = thread->tracee.tid = tid;
	LIST_INSERT_HEAD(&thread->supervisor->bells[tid % NR_BELLS], thread, in_bell);
}

struct thread *thread_new(struct supervisor *supervisor, const struct engine_task *task,
			  const struct thread *parent)
{
	const struct engine_config *config = supervisor->config;
	struct thread *thread = memory_new(1, sizeof(*thread));

	thread->supervisor = supervisor;
	thread->task = *task;
	thread->refused = thread->native_cause = NO_FALLBACK;
	LIST_INSERT_HEAD(&supervisor->threads, thread, in_all);
	hang_bell(thread, task->tid);
	stream_init(&thread->stream, config, supervisor->result, &thread->task,
		    parent ? &parent->stream : NULL);
	thread->stream.observed = config->observer->started(
		config->user, task, parent ? parent->stream.observed : NULL);
	interleavers_join(thread, parent);
	return thread;
}

struct thread *thread_find(const struct supervisor *supervisor, pid_t tid)
{
	struct thread *thread;

	LIST_FOREACH(thread, &supervisor->bells[(unsigned)tid % NR_BELLS], in_bell)
		if (thread->task.tid == tid)
			return thread;
	return NULL;
}

struct thread *thread_find_as(const struct thread *viewer, pid_t id)
{
	struct thread *thread;

	if (procfs_shares_namespace(viewer->task.tid, "pid"))
		return thread_find(viewer->supervisor, id);
	FOR_EACH_THREAD(thread, viewer->supervisor)
		if (procfs_id_seen_by(thread->task.tid, viewer->task.tid) == id)
			return thread;
	return NULL;
}

struct thread *thread_find_known(const struct supervisor *supervisor, pid_t pid, pid_t tid)
{
	struct thread *thread;

	LIST_FOREACH(thread, &supervisor->resting, in_all)
		if (thread->task.pid == pid && (!tid || thread->task.tid == tid))
			return thread;
	FOR_EACH_THREAD(thread, supervisor)
		if (thread->task.pid == pid && (!tid || thread->task.tid == tid))
			return thread;
	return NULL;
}

void thread_begin_program(struct thread *thread)
{
	pid_t pid = thread->task.pid;
	struct thread *leader = thread_find(thread->supervisor, pid);

	if (leader && leader != thread)
		thread_end(leader);
	thread_leave_space(thread);
	interleavers_flush(thread);
	LIST_REMOVE(thread, in_bell);
	hang_bell(thread, pid);
	thread->in_vfork = thread->was_attached = false;
	thread->refused = NO_FALLBACK;
	thread->forbidden_syscall = NULL;
	procfs_name(pid, thread->task.name);
	observer_of(thread)->named(thread->stream.observed, &thread->task, true);
}

void thread_return_context(struct thread *thread)
{
	struct context *context = thread->stream.context;

	if (!context)
		return;
	stream_unbind(&thread->stream);
	contexts_return(&thread->space->contexts, context);
}

void thread_leave_space(struct thread *thread)
{
	fallback_flush(thread);
	proxy_cancel(thread);
	if (thread->in_cache)
		thread_abandon_cache(thread);
	if (thread->window.is_open)
		windows_close(thread);
	thread_return_context(thread);
	space_put(thread->space);
	space_put(thread->pending_space);
	thread->space = thread->pending_space = NULL;
}

/* Our memory stays in the process, so a thread that has yet to stop must use it or take it out. */
static void hand_on_space(const struct thread *thread)
{
	struct space *space = thread->space ?: thread->pending_space;
	struct thread *sibling;

	if (!space || space->users > 1 || space->unmapped || thread->supervisor->windows)
		return;
	FOR_EACH_THREAD(sibling, thread->supervisor) {
		if (sibling != thread && sibling->task.pid == thread->task.pid &&
		    sibling->was_attached && !sibling->space && !sibling->pending_space) {
			sibling->pending_space = space_get(space);
			return;
		}
	}
}

void thread_take_pending_space(struct thread *thread)
{
	if (!thread->pending_space)
		return;
	thread->space = thread->pending_space;
	thread->pending_space = NULL;
	if (thread->released)
		thread_release_stopped(thread, NO_FALLBACK);
}

void thread_end(struct thread *thread)
{
	thread_note_fallback(thread, thread->native_cause);
	hand_on_space(thread);
	thread_leave_space(thread);
	if (thread->stream.queue)
		queue_end(thread->stream.queue);
	else
		observer_of(thread)->ended(thread->stream.observed);
	thread->supervisor->nr_parked -= thread->parked;
	LIST_REMOVE(thread, in_all);
	LIST_REMOVE(thread, in_bell);
	filter_put(thread->tracee.filter);
	free(thread);
}

void thread_rest(struct thread *thread)
{
	thread_leave_space(thread);
	LIST_REMOVE(thread, in_all);
	LIST_REMOVE(thread, in_bell);
	*thread = (struct thread){ .supervisor = thread->supervisor,
				   .task = thread->task,
				   .forbids_tsc = thread->forbids_tsc,
				   .tracee.filter = thread->tracee.filter,
				   .stream = thread->stream,
				   .refused = NO_FALLBACK,
				   .native_cause = NO_FALLBACK };
	LIST_INSERT_HEAD(&thread->supervisor->resting, thread, in_all);
}

void thread_wake(struct thread *thread)
{
	LIST_REMOVE(thread, in_all);
	LIST_INSERT_HEAD(&thread->supervisor->threads, thread, in_all);
	hang_bell(thread, thread->task.tid);
}

struct thread *thread_meet(struct supervisor *supervisor, pid_t pid, pid_t tid,
			   const struct thread *sibling)
{
	struct engine_task task = { .pid = pid, .tid = tid };
	struct thread *thread;

	task.parent_pid = sibling ? pid : 0;
	task.parent_tid = sibling ? sibling->task.tid : 0;
	procfs_name(tid, task.name);
	thread = thread_new(supervisor, &task, sibling);
	thread->was_attached = true;
	observer_of(thread)->named(thread->stream.observed, &task, !sibling);
	return thread;
}

bool thread_read(const struct thread *thread, uint64_t address, void *bytes, size_t size)
{
	return thread->space ? space_read(thread->space, address, bytes, size)
			     : tracee_read(&thread->tracee, address, bytes, size);
}

bool thread_write(const struct thread *thread, uint64_t address, const void *bytes, size_t size)
{
	const struct iovec here = { (void *)bytes, size }, there = { (void *)address, size };

	return thread->space ? space_write(thread->space, address, bytes, size)
			     : process_vm_writev(thread->task.tid, &here, 1, &there, 1, 0) > 0;
}

void thread_check_name(struct thread *thread)
{
	struct engine_task task = thread->task;

	procfs_name(task.tid, task.name);
	if (!strcmp(task.name, thread->task.name))
		return;
	thread->task = task;
	stream_drain(&thread->stream);
	observer_of(thread)->named(thread->stream.observed, &task, false);
}

void thread_announce(const struct thread *thread, const struct mapping *mapping)
{
	const struct engine_observer *observer = observer_of(thread);
	struct thread *other;

	if (!observer->mapped)
		return;
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other->space == thread->space)
			stream_drain(&other->stream);
	observer->mapped(thread->stream.observed, mapping);
}

void thread_set_alarm(struct thread *thread, uint64_t time)
{
	thread->alarm = time;
	if (time && time < thread->supervisor->next_alarm)
		thread->supervisor->next_alarm = time;
}

void thread_note_fallback(struct thread *thread, enum fallback_cause cause)
{
	if (cause == NO_FALLBACK)
		return;
	fallback_note(thread, cause);
	stream_break(&thread->stream);
}

void thread_release_stopped(struct thread *thread, enum fallback_cause cause)
{
	const struct supervisor *supervisor = thread->supervisor;

	/* An attached run takes its memory with it. The child of a vfork has only borrowed that. */
	if (engine_is_attached(supervisor->config) &&
	    (!supervisor->windows || supervisor->is_ending) && thread->space && !thread->in_vfork)
		thread->space->evicted = thread->evicts = true;
	if (thread->released)
		return;
	thread->released = true;
	thread->released_for = cause;
}

void thread_release(struct thread *thread, enum fallback_cause cause)
{
	if (!thread->released && !thread->parked)
		tracee_interrupt(&thread->tracee);
	thread_release_stopped(thread, cause);
}

bool process_release(struct supervisor *supervisor, pid_t pid, enum fallback_cause cause)
{
	struct thread *thread;
	bool found = false;

	FOR_EACH_THREAD(thread, supervisor) {
		if (thread->task.pid == pid) {
			thread_release(thread, cause);
			found = true;
		}
	}
	return found;
}
