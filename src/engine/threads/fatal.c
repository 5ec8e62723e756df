/*
 * A signal that kills ends all of a process's threads as it is sent, unless the process is traced.
 * Then it is queued like any other, and the threads run on until we have passed it on. So whoever
 * could tell the difference waits for that: the sender, and a thread that is about to exit or exec.
 */
#include "engine/threads/fatal.h"

#include "process/procfs.h"

/* A thread that sleeps where only SIGKILL wakes it may never take the signal. */
#define LONGEST_WAIT (250 * MILLISECOND)

/* Whether @other is about to take one of @signals. Removes those that cannot kill it. */
static bool will_take(const struct thread *other, uint64_t *signals)
{
	/* In this order: a signal leaves its queue only as its thread stops for it. */
	struct procfs_signals state = procfs_signals(other->task.tid);
	uint64_t queued = state.own | state.shared;
	bool is_stopped = other->state == THREAD_GROUP_STOPPED && !(queued & signal_bit(SIGCONT));

	*signals &= ~(state.caught | state.ignored);
	if (other->state != THREAD_PARKED && !is_stopped && queued & ~state.blocked & *signals)
		return true;
	return (other->taking | tracee_peek_signal(&other->tracee)) & *signals;
}

static bool is_being_killed(const struct thread *waiter)
{
	const struct fatal_wait *wait = &waiter->fatal;
	uint64_t signals = wait->signals;
	const struct thread *other;

	FOR_EACH_THREAD(other, waiter->run) {
		if (!wait->target)
			signals = wait->signals;
		if (signals && other != waiter &&
		    (!wait->target || other->task.pid == wait->target) &&
		    will_take(other, &signals))
			return true;
	}
	return false;
}

bool fatal_must_wait(struct thread *thread)
{
	struct fatal_wait *wait = &thread->fatal;

	if (wait->signals && clock_now() < wait->deadline && is_being_killed(thread))
		return true;
	wait->signals = 0;
	return false;
}

/* @target is a process, or 0 for any. */
static bool begin_wait(struct thread *thread, pid_t target, uint64_t signals)
{
	if (!engine_is_continuous(thread->run->config))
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
		target = thread_find_known(thread->run, id, 0);
	if ((target || id <= 0) && signal > 0 && signal < NSIG)
		begin_wait(thread, target ? target->task.pid : 0, signal_bit(signal));
}

bool fatal_allows_leaving(struct thread *thread)
{
	return thread->space->users == 1 || !begin_wait(thread, thread->task.pid, FATAL_SIGNALS);
}
