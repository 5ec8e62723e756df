/* The supervisor's side of a thread's mailbox. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/supervise/timeouts.h"

static struct syscall syscall_in(const struct context *context, uint32_t number)
{
	const uint64_t *r = context->registers;

	return (struct syscall){ number,
				 { r[RDI], r[RSI], r[RDX], r[R10], r[R8], r[R9] },
				 (long)r[RAX],
				 .ip = context_pc(context, REASON_BEFORE_SYSCALL) };
}

static bool can_be_asked(const struct thread *thread, enum mailbox_request request,
			 unsigned variant)
{
	const struct cache_header *header = thread->space->cache->header;

	if (request == REQUEST_TRANSLATION)
		return variant < 1 << VARIANT_BITS &&
		       (variant & ~VARIANT_TRACED) != ENTRY_CALL_SITE &&
		       (!(variant & VARIANT_TRACED) || header->has_budget || header->heeds_markers);
	return request == REQUEST_CLOSE ? header->has_windows : request < REQUEST_GIVE_UP;
}

/* Returns false if the thread cannot go on in the cache. */
static bool fulfil(struct thread *thread, enum mailbox_request request)
{
	struct context *context = thread->stream.context;
	unsigned variant = LOAD(context->mailbox.variant);
	struct syscall call;

	if (!can_be_asked(thread, request, variant)) {
		stream_note_damage(&thread->stream, "a thread's request");
		return false;
	}
	thread->space->memory.tid = thread->task.tid;
	switch (request) {
	case REQUEST_TRANSLATION:
		thread->refused = modules_translate(
			thread, context_pc(context, context_reason(context)), variant);
		return thread->refused == NO_FALLBACK;
	case REQUEST_VERSION:
		thread->refused =
			modules_refresh(thread, context_pc(context, REASON_STALE), context->stale);
		return thread->refused == NO_FALLBACK;
	case REQUEST_BEFORE_SYSCALL:
		call = syscall_in(context, context->registers[RAX]);
		return syscalls_allow(thread, &call);
	case REQUEST_AFTER_SYSCALL:
		call = syscall_in(context, context->syscall_number);
		syscalls_finish(thread, &call);
		context->syscall_watched = false;
		return !thread->fatal.signals && !timeouts_was_woken(thread, &call);
	case REQUEST_CLOSE:
		thread_release(thread, NO_FALLBACK);
		return false;
	default:
		thread->refused = FALLBACK_INSTRUCTION;
		return false;
	}
}

static void answer(struct mailbox *mailbox)
{
	STORE_FENCED(mailbox->request, REQUEST_NONE);
	if (LOAD(mailbox->sleeping) && __atomic_exchange_n(&mailbox->sleeping, 0, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &mailbox->sleeping, FUTEX_WAKE, 1);
}

bool mailbox_serve(struct thread *thread)
{
	struct context *context = thread->stream.context;
	enum mailbox_request request;

	/* A thread that we have interrupted will give up its request. */
	if (!thread->in_cache || thread->tracee.interrupted)
		return false;
	request = LOAD(context->mailbox.request);
	if (request)
		integrity_check_thread(thread);
	if (!request || request == REQUEST_DRAIN) {
		stream_drain(&thread->stream);
		if (request && stream_make_room(&thread->stream))
			answer(&context->mailbox);
		return request;
	}
	if (fulfil(thread, request))
		answer(&context->mailbox);
	else
		tracee_interrupt(&thread->tracee);
	return true;
}

void mailbox_make_room(struct thread *thread)
{
	struct context *context = thread->stream.context;

	if (thread->in_cache && stream_make_room(&thread->stream) &&
	    LOAD(context->mailbox.request) == REQUEST_DRAIN)
		mailbox_serve(thread);
}
