/* The supervisor's side of a thread's mailbox. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/supervise/timeouts.h"

static struct call call_in(const struct context *context, uint32_t number)
{
	const uint64_t *r = context->registers;

	return (struct call){ number,
			      { r[RDI], r[RSI], r[RDX], r[R10], r[R8], r[R9] },
			      (long)r[RAX],
			      .ip = context_pc(context, REASON_BEFORE_CALL) };
}

static bool can_be_asked(const struct thread *thread, enum request request, unsigned variant)
{
	const struct cache_header *header = thread->space->cache->header;

	if (request == REQUEST_TRANSLATION)
		return variant < 1 << VARIANT_BITS &&
		       (variant & ~VARIANT_TRACED) != ENTRY_CALL_SITE &&
		       (!(variant & VARIANT_TRACED) || header->paces || header->heeds_cues);
	return request == REQUEST_CLOSE ? header->has_windows : request < REQUEST_GIVE_UP;
}

/* Returns false if the thread cannot go on in the cache. */
static bool fulfil(struct thread *thread, enum request request)
{
	struct context *context = thread->stream.context;
	unsigned variant = LOAD(context->mailbox.variant);
	struct call call;

	if (!can_be_asked(thread, request, variant)) {
		stream_note_damage(&thread->stream, "a thread's request");
		return false;
	}
	thread->space->memory.tid = thread->task.tid;
	switch (request) {
	case REQUEST_TRANSLATION:
		thread->refused = units_translate(
			thread, context_pc(context, context_reason(context)), variant);
		return thread->refused == NO_MISS;
	case REQUEST_EDITION:
		thread->refused =
			units_refresh(thread, context_pc(context, REASON_STALE), context->stale);
		return thread->refused == NO_MISS;
	case REQUEST_BEFORE_CALL:
		call = call_in(context, context->registers[RAX]);
		return calls_allow(thread, &call);
	case REQUEST_AFTER_CALL:
		call = call_in(context, context->call_number);
		calls_finish(thread, &call);
		context->call_watched = false;
		return !thread->fatal.signals && !timeouts_was_woken(thread, &call);
	case REQUEST_CLOSE:
		thread_release(thread, NO_MISS);
		return false;
	default:
		thread->refused = ENGINE_MISS_INSTRUCTION;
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
	enum request request;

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
