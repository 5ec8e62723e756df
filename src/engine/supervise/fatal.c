/*
 * A signal that kills ends all of a process's threads as it is sent, unless the process is traced.
 * Then it is queued like any other, and the threads run on until we have passed it on. So whoever
 * could tell the difference waits for that: the sender, and a thread that is about to exit or exec.
 */
#include "engine/process/procfs.h"
#include "engine/supervise/supervisor.h"

/* A thread that sleeps where only SIGKILL wakes it may never take the signal. */
#define LONGEST_WAIT (250 * MILLISECOND)

/* Whether one of @signals is on its way to kill the process of @target. */
static bool is_being_killed(const struct thread *waiter, const struct thread *target,
			    uint64_t signals)
{
	/* In this order: a signal leaves its queue only as its thread stops for it. */
	struct procfs_signals state = procfs_signals(target->task.tid);
	const struct thread *other;

	signals &= ~(state.caught | state.ignored);
	FOR_EACH_THREAD(other, waiter->supervisor) {
		uint64_t queued = (state.shared | (other == target ? state.own : 0)) & signals;

		if (!signals || other == waiter || other->task.pid != target->task.pid)
			continue;
		if ((other->taking | tracee_peek_signal(&other->tracee)) & signals)
			return true;
		if (queued && !other->parked && !other->in_group_stop &&
		    queued & ~procfs_signals(other->task.tid).blocked)
			return true;
	}
	return false;
}

bool fatal_must_wait(struct thread *thread)
{
	struct fatal_wait *wait = &thread->fatal;
	const struct thread *other;

	if (wait->signals && clock_now() < wait->deadline)
		FOR_EACH_THREAD(other, thread->supervisor)
			if ((!wait->target || other->task.tid == wait->target) &&
			    is_being_killed(thread, other, wait->signals))
				return true;
	wait->signals = 0;
	return false;
}

/* @target is a thread, or 0 for any. */
static bool begin_wait(struct thread *thread, pid_t target, uint64_t signals)
{
	if (thread->supervisor->windows)
		return false;
	thread->fatal =
		(struct fatal_wait){ target, signals & FATAL_SIGNALS, clock_now() + LONGEST_WAIT };
	return fatal_must_wait(thread);
}

void fatal_after_sending(struct thread *thread, pid_t id, int signal)
{
	const struct thread *target = id > 0 ? thread_find_as(thread, id) : NULL;

	/* We know no thread by a process's id once its leader has ended. */
	if (id > 0 && !target)
		target = thread_find_known(thread->supervisor, id, 0);
	if ((target || id <= 0) && signal > 0 && signal < NSIG)
		begin_wait(thread, target ? target->task.tid : 0, signal_bit(signal));
}

bool fatal_allows_leaving(struct thread *thread)
{
	return thread->space->users == 1 || !begin_wait(thread, thread->task.tid, FATAL_SIGNALS);
}
