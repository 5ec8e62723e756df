/* Takes stopped threads into the cache and out of it. */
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
	return CACHE_BASE + cache_gates(thread->space->cache)->resume;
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
static bool call_is_unfinished(const struct thread *thread)
{
	long result = (long)thread->tracee.regs.rax;

	return result == -ENOSYS || result == -EINTR || tracee_will_restart(&thread->tracee) ||
	       blocking_fell_short(thread);
}

/* Returns false unless the observer wants what the last instruction left, and that is known. */
static bool read_registers(const struct thread *thread, const struct recovery *recovery,
			   struct trace_registers *registers)
{
	return thread->space->cache->stops &&
	       !(recovery->after_call && call_is_unfinished(thread)) &&
	       tracee_registers(&thread->tracee, registers);
}

static void settle(struct thread *thread, const struct recovery *recovery, uint64_t pc,
		   const struct trace_registers *registers)
{
	struct context *context = thread->stream.context;

	integrity_check_thread(thread);
	thread->in_cache = false;
	doorbell_of(thread->supervisor)->occupants--;
	stream_settle(&thread->stream, recovery, pc, registers);
	context->mailbox.request = REQUEST_NONE;
	context->in_call = context->call_watched = false;
}

void transit_leave(struct thread *thread, struct recovery *recovery)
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
			transit_abandon(thread);
			return;
		}
		thread_miss(thread, ENGINE_MISS_INSTRUCTION);
	}
	regs->gs_base = 0;
	if (recovery->address)
		space_write(thread->space, recovery->address, &recovery->value,
			    sizeof(recovery->value));
	if (recovery->before_call)
		restore_signal_frame(thread);
	if (recovery->after_call)
		thread->blocking.began = context->call_time;

	watched = recovery->after_call && context->call_watched;
	settle(thread, recovery, regs->rip,
	       read_registers(thread, recovery, &registers) ? &registers : NULL);
	units_abort_sequence(thread);
	if (watched) {
		struct call call = call_from_registers(regs);

		call.number = context->call_number;
		calls_finish(thread, &call);
	}
}

void transit_abandon(struct thread *thread)
{
	/* Outside a system call, where the last branch went is unknown, so the trace ends before
	 * it. */
	settle(thread, &(struct recovery){ .overlogged = !thread->stream.context->in_call }, 0,
	       NULL);
}

static enum engine_miss obstacle(struct thread *thread)
{
	const struct user_regs_struct *regs = &thread->tracee.regs;
	enum engine_miss refused = thread->refused;

	thread->refused = NO_MISS;
	if (refused != NO_MISS)
		return refused;
	if (thread->space->evicted || thread->space->is_full)
		return ENGINE_MISS_NO_ROOM;
	if (regs->cs != USER_CS)
		return ENGINE_MISS_32_BIT;
	if (regs->gs_base || regs->gs)
		return ENGINE_MISS_GS;
	if (regs->eflags & X86_EFLAGS_TF)
		return ENGINE_MISS_INSTRUCTION;
	return units_translate(thread, regs->rip, ENTRY_PLAIN);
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
	thread->in_cache = true;
	doorbell_of(thread->supervisor)->occupants++;
	thread->blocking.restarted = false;
	thread->storm.entered = clock_now();
	tracee_resume(&thread->tracee, PTRACE_CONT, 0);
}

/* A thread that has been killed runs nothing more, natively or not. */
static enum engine_miss unless_dying(struct thread *thread, enum engine_miss miss)
{
	return miss != NO_MISS && tracee_is_dying(&thread->tracee) ? NO_MISS : miss;
}

static void run_natively(struct thread *thread, enum engine_miss miss)
{
	uint64_t now = clock_now();
	/* A thread that lives in such code is never out of it for long. */
	bool was_in_vain = now - thread->missing_since < 2 * thread->retry_time;

	if (thread->is_starved) /* with no limit, or on a busy machine it might never run */
		thread->retry_time *= 2;
	else
		thread->retry_time =
			was_in_vain ? MIN(2 * thread->retry_time, LAST_RETRY) : FIRST_RETRY;
	thread->missing_since = now;
	thread->missing = unless_dying(thread, miss);
	thread->missing_pc = thread->tracee.regs.rip;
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

static bool must_wait(const struct thread *thread)
{
	bool needs_cache = thread->evicts || renews(thread);
	const struct thread *other;

	if (!thread->awaited && !needs_cache)
		return false;
	FOR_EACH_THREAD(other, thread->supervisor) {
		if (other == thread || other->parked)
			continue;
		if (other->task.pid == thread->awaited ||
		    (needs_cache && other->space == thread->space && other->in_cache))
			return true;
	}
	return false;
}

static void detach(struct thread *thread)
{
	thread_miss(thread, unless_dying(thread, thread->released_for));
	thread->tracee.interrupted = false;
	tracee_resume(&thread->tracee, PTRACE_DETACH, 0);
	if (thread->supervisor->windows)
		thread_rest(thread);
	else
		thread_end(thread);
}

static void close_window(struct thread *thread, enum engine_miss miss)
{
	thread->released_for = miss;
	detach(thread);
}

/* Whether a call that we have disturbed is not yet as it would be natively. */
static bool is_repairing(const struct thread *thread)
{
	const struct blocking *blocking = &thread->blocking;

	return thread_repairs_calls(thread) &&
	       (blocking->continuing ||
		(thread->tracee.interrupted && (int)thread->tracee.regs.orig_rax >= 0) ||
		(blocking->restarted && blocking->deadline && thread->space &&
		 !thread->supervisor->is_ending));
}

/* Returns false if the cache turned out to be full, so that it must start again. */
static bool try_to_resume(struct thread *thread)
{
	enum engine_miss miss;

	thread_take_bequest(thread);
	integrity_release(thread);
	if (thread->window.is_opening)
		windows_prepare(thread);
	if (must_wait(thread)) {
		thread->parked = true;
		thread->supervisor->nr_parked++;
		return true;
	}
	/* A program that writes to our memory would crash without it. */
	if (thread->evicts && thread->space && !thread->supervisor->result->damage.what)
		space_unmap(thread->space, &thread->tracee);
	if (renews(thread))
		units_renew(thread);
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
	miss = obstacle(thread);
	if (miss == NO_MISS)
		enter(thread);
	else if (renews(thread))
		return false;
	else if (thread->supervisor->windows)
		close_window(thread, miss);
	else
		run_natively(thread, miss);
	return true;
}

void transit_resume(struct thread *thread)
{
	while (!try_to_resume(thread))
		continue;
}

void transit_resume_parked(struct supervisor *supervisor)
{
	/* Released threads go first, as one that stays may be waiting to trace them. */
	for (int released = true; released >= false && supervisor->nr_parked; released--) {
		for (struct thread *thread = LIST_FIRST(&supervisor->threads), *next; thread;
		     thread = next) {
			next = LIST_NEXT(thread, in_all);
			if (!thread->parked || thread->released != released)
				continue;
			thread->parked = false;
			supervisor->nr_parked--;
			transit_resume(thread);
		}
	}
}
