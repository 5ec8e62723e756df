/*
 * Repairs blocking calls. A ptrace stop wakes a sleeping thread, even for a signal that it ignores.
 * Most calls then restart by themselves, but some fail with EINTR, and some end early. Those are
 * made again, or go on, and an alarm ends them when their timeout would have.
 */
#include "engine/threads/blocking.h"

#include <errno.h>
#include <sys/param.h>

#include "engine/threads/remainder.h"
#include "engine/threads/timeouts.h"

#define POLL_INTERVAL (5 * MILLISECOND)

static uint64_t time_at(const struct run *run, uint64_t tsc)
{
	return run->started + (uint64_t)(tick_length(run) * (double)(tsc - run->started_tsc));
}

/* Returns false if it has passed. */
static bool set_deadline(struct thread *thread, struct timeout timeout)
{
	struct blocking *blocking = &thread->blocking;

	blocking->deadline = timeout.length == UINT64_MAX
				     ? 0
				     : time_at(thread->run, blocking->began) + timeout.length;
	blocking->restarted = !blocking->deadline || clock_now() < blocking->deadline;
	return blocking->restarted;
}

void blocking_start_clock(struct thread *thread, uint64_t tsc)
{
	uint64_t now = __builtin_ia32_rdtsc();

	thread->blocking.began = tsc >= thread->run->started_tsc && tsc < now ? tsc : now;
	thread->blocking.done = thread->blocking.deadline = 0;
	thread->blocking.hides_eintr = false;
}

void blocking_restart(struct thread *thread)
{
	struct syscall call = syscall_from_registers(&thread->tracee.regs);
	struct timeout timeout;

	if (!timeouts_was_woken(thread, &call))
		return;
	timeout = timeouts_find(thread, &call);
	if (!set_deadline(thread, timeout)) {
		timeouts_expire(thread, &call);
		thread->tracee.regs.rax = timeout.result;
	} else if (call.result != -ERESTARTSYS) {
		thread->blocking.hides_eintr = call.result == -EINTR;
		thread->tracee.regs.rax = -ERESTARTNOHAND;
	}
}

void blocking_accept(struct thread *thread)
{
	if (thread->blocking.hides_eintr && tracee_will_restart(&thread->tracee)) {
		thread->tracee.regs.rax = -EINTR;
		thread->blocking.restarted = false;
	}
	if (!tracee_will_restart(&thread->tracee))
		thread->tracee.regs.orig_rax = -1;
}

void blocking_begin(struct thread *thread)
{
	struct blocking *blocking = &thread->blocking;
	uint64_t next_poll = clock_now() + POLL_INTERVAL;

	if (blocking->continuing && blocking->is_polled)
		thread_set_alarm(thread, MIN(blocking->deadline ?: UINT64_MAX, next_poll));
	else if (blocking->restarted)
		thread_set_alarm(thread, blocking->deadline);
	else
		blocking_start_clock(thread, 0);
	blocking->restarted = blocking->hides_eintr = false;
}

void blocking_end(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;

	/* If our alarm is late, a connect() that we have made again times out as a second one. */
	if (thread->blocking.deadline && regs->orig_rax == SYS_connect &&
	    (long)regs->rax == -EALREADY)
		regs->rax = -EINPROGRESS;
}

static bool find_remainder(const struct thread *thread, struct remainder *rest)
{
	const struct syscall call = syscall_from_registers(&thread->tracee.regs);

	return remainder_find(thread, &call, rest) && !(rest->is_wait && thread->run->is_ending);
}

bool blocking_fell_short(const struct thread *thread)
{
	struct remainder rest;

	return find_remainder(thread, &rest);
}

void blocking_continue(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	const struct syscall call = syscall_from_registers(regs);
	struct blocking *blocking = &thread->blocking;
	struct timeout timeout;
	struct remainder rest;

	if (!thread_repairs_syscalls(thread) || !find_remainder(thread, &rest))
		return;
	timeout = timeouts_find(thread, &call);
	/* When it last made progress is unknown. Ending late does less harm than ending early. */
	if (timeout.renews && blocking->done != regs->rax)
		blocking_start_clock(thread, 0);
	blocking->done = regs->rax;
	if (!set_deadline(thread, timeout))
		return;
	blocking->continuing = true;
	blocking->cut = *regs;
	blocking->piece = rest.size;
	blocking->counter = rest.counter;
	blocking->is_polled = rest.is_polled;
	syscall_to_registers(&rest.call, regs->rip - SYSCALL_LENGTH, regs);
}

static void add_to_counter(struct thread *thread, unsigned moved)
{
	unsigned count;

	if (!moved || !thread_read(thread, thread->blocking.counter, &count, sizeof(count)))
		return;
	count += moved;
	thread_write(thread, thread->blocking.counter, &count, sizeof(count));
	thread->blocking.done = 0; /* this is progress too */
}

bool blocking_fold(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	struct blocking *blocking = &thread->blocking;
	uint64_t moved = regs->rip == blocking->cut.rip && (long)regs->rax > 0 ? regs->rax : 0;

	if (!blocking->continuing)
		return false;
	blocking->continuing = blocking->restarted = false;
	*regs = blocking->cut;
	if (blocking->counter)
		add_to_counter(thread, moved);
	else
		regs->rax += moved;
	return moved == blocking->piece;
}
