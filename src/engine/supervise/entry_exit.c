/* Takes stopped threads into the cache and out of it. */
#include <asm/prctl.h>
#include <asm/processor-flags.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "engine/supervise/supervisor.h"

/* How long a thread runs natively before we look at it again. It doubles while that is in vain. */
#define FIRST_RETRY (1 * MILLISECOND)
#define LAST_RETRY  (32 * MILLISECOND)

static uint64_t resume_gate(const struct thread *thread)
{
	return thread->space->cache->base + code_cache_gates(thread->space->cache)->resume;
}

/* Undoes redirect_sigreturn() of the runtime, if the call has not been made. */
static void restore_signal_frame(const struct thread *thread)
{
	const struct context *context = thread->stream.context;
	uint64_t address = thread->tracee.regs.rsp + FRAME_RIP;
	uint64_t rip;

	if ((uint32_t)thread->tracee.regs.rax == SYS_rt_sigreturn &&
	    space_read(thread->space, address, &rip, sizeof(rip)) && rip == resume_gate(thread))
		space_write(thread->space, address, &context->pointer, sizeof(rip));
}

/* Its result is still to come, or never will. The kernel enters a call with -ENOSYS in rax. */
static bool syscall_is_unfinished(const struct thread *thread)
{
	long result = (long)thread->tracee.regs.rax;

	return result == -ENOSYS || result == -EINTR || tracee_will_restart(&thread->tracee) ||
	       blocking_fell_short(thread);
}

/* Returns false unless the observer wants what the last instruction left, and that is known. */
static bool read_registers(const struct thread *thread, const struct recovery *recovery,
			   struct trace_registers *registers)
{
	return thread->space->cache->stops && !thread->wants_proxy &&
	       !(recovery->after_syscall && syscall_is_unfinished(thread)) &&
	       tracee_registers(&thread->tracee, registers);
}

static void settle(struct thread *thread, const struct recovery *recovery, uint64_t pc,
		   const struct trace_registers *registers)
{
	struct context *context = thread->stream.context;

	integrity_check_thread(thread);
	thread->in_cache = false;
	thread->space->doorbell->occupants--;
	thread->supervisor->nr_polled -= !!(thread->restrictions & NO_FUTEX);
	stream_settle(&thread->stream, recovery, pc, registers);
	context->mailbox.request = REQUEST_NONE;
	context->in_syscall = context->syscall_watched = false;
}

void thread_exit_cache(struct thread *thread, struct recovery *recovery)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	const struct context *context = thread->stream.context;
	struct trace_registers registers;
	bool watched;

	*recovery = (struct recovery){ 0 };
	if (!thread->in_cache)
		return;
	if (!recover(thread->space->cache, context, regs, recovery)) {
		/* Then this is another thread, killed as its exec took over the id. */
		if (tracee_is_dying(&thread->tracee)) {
			thread_abandon_cache(thread);
			return;
		}
		thread_note_fallback(thread, FALLBACK_INSTRUCTION);
	}
	regs->gs_base = 0;
	if (recovery->address)
		space_write(thread->space, recovery->address, &recovery->value,
			    sizeof(recovery->value));
	if (recovery->before_syscall)
		restore_signal_frame(thread);
	if (recovery->after_syscall)
		blocking_start_clock(thread, context->syscall_time);
	/* The kernel has forgotten a call from which the thread got as far as the runtime. */
	if (recovery->after_syscall && (long)regs->rax == -EINTR)
		regs->orig_rax = context->syscall_number;
	/* We make that call before it runs again, so it stays counted. */
	if (thread->wants_proxy && recovery->before_syscall)
		*recovery = (struct recovery){ 0 };
	else
		proxy_cancel(thread);

	watched = recovery->after_syscall && context->syscall_watched;
	settle(thread, recovery, regs->rip + (thread->wants_proxy ? SYSCALL_LENGTH : 0),
	       read_registers(thread, recovery, &registers) ? &registers : NULL);
	modules_abort_sequence(thread);
	if (watched) {
		struct syscall call = syscall_from_registers(regs);

		call.number = context->syscall_number;
		syscalls_finish(thread, &call);
	}
}

void thread_abandon_cache(struct thread *thread)
{
	/* Outside a system call, where the last branch went is unknown, so the trace ends before
	 * it. */
	settle(thread, &(struct recovery){ .overlogged = !thread->stream.context->in_syscall }, 0,
	       NULL);
}

static enum fallback_cause obstacle(struct thread *thread)
{
	const struct user_regs_struct *regs = &thread->tracee.regs;
	enum fallback_cause refused = thread->refused;

	thread->refused = NO_FALLBACK;
	if (refused != NO_FALLBACK)
		return refused;
	if (thread->space->evicted)
		return thread->space->evicted_for;
	if (thread->space->is_full)
		return FALLBACK_NO_ROOM;
	if (regs->cs != USER_CS)
		return FALLBACK_32_BIT;
	if (regs->gs_base || regs->gs)
		return FALLBACK_GS;
	if (regs->eflags & X86_EFLAGS_TF)
		return FALLBACK_INSTRUCTION;
	return modules_translate(thread, regs->rip, ENTRY_PLAIN);
}

/* The calls are those that the runtime makes, to the last argument. */
static unsigned restrictions_of(struct thread *thread)
{
	const struct code_cache *cache = thread->space->cache;
	struct tracee *tracee = &thread->tracee;
	uint64_t site = cache->base + code_cache_gates(cache)->after_own_syscall - SYSCALL_LENGTH;
	uint64_t sleeping = thread->stream.address + offsetof(struct context, mailbox.sleeping);
	uint64_t nap = cache->base + CACHE_HEADER_OFFSET + offsetof(struct cache_header, nap);
	unsigned restrictions = thread->forbids_tsc ? NO_TSC : 0;

	if (!tracee->filter)
		return restrictions;
	if (!tracee_may_syscall(tracee, site,
				SYSCALL(futex, DOORBELL_AT(cache->base), FUTEX_WAKE, 1)) ||
	    !tracee_may_syscall(
		    tracee, site,
		    SYSCALL(futex, sleeping, FUTEX_WAIT, 1, cache->header->is_attached ? nap : 0)))
		restrictions |= NO_FUTEX;
	if (!tracee_may_syscall(tracee, site, SYSCALL(arch_prctl, ARCH_SET_GS)))
		restrictions |= NO_ARCH_PRCTL;
	return restrictions | NO_ADVICE |
	       (filter_reads_ip(tracee->filter) ? NO_SYSCALL_AT_GATE : 0);
}

void thread_continue(struct thread *thread)
{
	tracee_resume(&thread->tracee,
		      thread->restrictions & NO_SYSCALL_AT_GATE ? PTRACE_SYSCALL : PTRACE_CONT, 0);
}

static void enter(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	struct context *context = thread->stream.context;

	context->bell = 1U << thread->task.tid % NR_BELLS;
	context->fs_base = regs->fs_base;
	context_set_rseq(context, tracee_rseq_area(&thread->tracee));
	context->pointer = regs->rip;
	regs->rip = resume_gate(thread);
	regs->gs_base = thread->stream.address;
	/* If it has been killed, it will stop with registers that have been recovered already. */
	if (!tracee_store(&thread->tracee))
		return;
	thread->in_cache = true;
	thread->space->doorbell->occupants++;
	thread->restrictions = restrictions_of(thread);
	context_restrict(context, thread->restrictions);
	thread->supervisor->nr_polled += !!(thread->restrictions & NO_FUTEX);
	thread->blocking.restarted = false;
	thread->storm.entered = clock_now();
	thread_continue(thread);
}

/* A thread that has been killed runs nothing more, natively or not. */
static enum fallback_cause unless_dying(struct thread *thread, enum fallback_cause cause)
{
	return cause != NO_FALLBACK && tracee_is_dying(&thread->tracee) ? NO_FALLBACK : cause;
}

static void run_natively(struct thread *thread, enum fallback_cause cause)
{
	uint64_t now = clock_now();
	/* A thread that lives in such code is never out of it for long. */
	bool was_in_vain = now - thread->native_since < 2 * thread->retry_time;

	if (thread->is_starved) /* with no limit, or on a busy machine it might never run */
		thread->retry_time *= 2;
	else
		thread->retry_time =
			was_in_vain ? MIN(2 * thread->retry_time, LAST_RETRY) : FIRST_RETRY;
	thread->native_since = now;
	thread->native_cause = unless_dying(thread, cause);
	thread->native_pc = thread->tracee.regs.rip;
	fallback_begin(thread);
	if (!thread->space->evicted)
		thread_set_alarm(thread, now + thread->retry_time);
	tracee_resume(&thread->tracee, PTRACE_SYSCALL, 0);
}

/* The child of a vfork cannot wait for its parent to leave the cache. */
static bool renews(const struct thread *thread)
{
	return thread->space && thread->space->is_full && !thread->space->evicted &&
	       !thread->released && !thread->in_vfork;
}

static bool is_occupied(const struct thread *thread)
{
	const struct thread *other;

	FOR_EACH_THREAD(other, thread->supervisor)
		if (other->space == thread->space && other->in_cache)
			return true;
	return false;
}

static bool must_wait(struct thread *thread)
{
	const struct thread *exclusive = thread->space ? thread->space->exclusive : NULL;
	bool needs_cache = thread->evicts || renews(thread) || exclusive == thread;
	const struct thread *other;

	if (thread->supervisor->gives_up)
		return false;
	if (fatal_must_wait(thread) ||
	    (exclusive && exclusive != thread && !thread->in_vfork && !thread->released))
		return true;
	if (!thread->awaited && !needs_cache)
		return false;
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other != thread && !other->parked && other->task.pid == thread->awaited)
			return true;
	return needs_cache && is_occupied(thread);
}

static void detach(struct thread *thread)
{
	thread_note_fallback(thread, unless_dying(thread, thread->released_for));
	guest_leave_transfer(thread);
	thread->tracee.interrupted = false;
	tracee_resume(&thread->tracee, PTRACE_DETACH, 0);
	if (thread->supervisor->windows)
		thread_rest(thread);
	else
		thread_end(thread);
}

static void close_window(struct thread *thread, enum fallback_cause cause)
{
	thread->released_for = cause;
	detach(thread);
}

/* Whether a call that we have disturbed is not yet as it would be natively. */
static bool is_repairing(const struct thread *thread)
{
	const struct blocking *blocking = &thread->blocking;

	return thread_repairs_syscalls(thread) &&
	       (blocking->continuing ||
		(thread->tracee.interrupted && (int)thread->tracee.regs.orig_rax >= 0) ||
		(blocking->restarted && blocking->deadline && thread->space &&
		 !thread->supervisor->is_ending));
}

/* Returns false if the cache turned out to be full, so that it must start again. */
static bool try_to_resume(struct thread *thread)
{
	enum fallback_cause cause;

	thread_take_pending_space(thread);
	integrity_release(thread);
	if (thread->window.is_opening)
		windows_prepare(thread);
	if (must_wait(thread)) {
		thread->parked = true;
		thread->supervisor->nr_parked++;
		return true;
	}
	if (thread->space)
		thread->space->memory.tid = thread->task.tid;
	if (thread->wants_proxy && !thread->released)
		proxy_make_syscall(thread);
	proxy_cancel(thread);
	if (thread->wants_reserve && !thread->released)
		proxy_reserve(thread);
	/* A program that writes to our memory would crash without it. */
	if (thread->evicts && thread->space && !is_occupied(thread) &&
	    !thread->supervisor->result->damage.what)
		install_remove(thread);
	if (renews(thread))
		modules_renew(thread);
	thread->awaited = 0;
	thread->evicts = false;
	/* A space of its own would be in its parent's way, so it waits for its exec. */
	if (thread->in_vfork && !thread->space && !thread->released) {
		tracee_resume(&thread->tracee, PTRACE_SYSCALL, 0);
		return true;
	}
	if (!thread->released)
		family_equip(thread);
	if (thread->released && !is_repairing(thread)) {
		detach(thread);
		return true;
	}
	if (thread->supervisor->measuring && !thread->stream.open && !thread->released)
		stream_open(&thread->stream);
	if (thread->supervisor->windows && !thread->window.is_open && !thread->released)
		windows_open(thread);
	/* Each of these ends in another stop before any instruction but a system call. */
	if (thread->released || thread->tracee.interrupted || thread->blocking.continuing ||
	    tracee_will_restart(&thread->tracee)) {
		tracee_resume(&thread->tracee, PTRACE_SYSCALL, 0);
		return true;
	}
	cause = obstacle(thread);
	if (cause == NO_FALLBACK)
		enter(thread);
	else if (renews(thread))
		return false;
	else if (thread->supervisor->windows)
		close_window(thread, cause);
	else
		run_natively(thread, cause);
	return true;
}

void thread_resume(struct thread *thread)
{
	while (!try_to_resume(thread))
		continue;
}

/* Those that others may be waiting for go first: a released one, and one that has the space. */
static bool goes_first(const struct thread *thread)
{
	return thread->released || thread->wants_proxy;
}

void threads_resume_parked(struct supervisor *supervisor)
{
	for (int first = true; first >= false && supervisor->nr_parked; first--) {
		for (struct thread *thread = LIST_FIRST(&supervisor->threads), *next; thread;
		     thread = next) {
			next = LIST_NEXT(thread, in_all);
			if (!thread->parked || goes_first(thread) != first)
				continue;
			thread->parked = false;
			supervisor->nr_parked--;
			thread_resume(thread);
		}
	}
}
