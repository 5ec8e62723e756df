/*
 * Feeds the interleaving of each process. A thread whose queue is full gets no room in its buffers,
 * which makes way for those that lag. One that lags is waited for only while it can run.
 */
#include "engine/supervisor/interleavers.h"

#include <sys/param.h>

#include "engine/threads/mailbox.h"
#include "process/procfs.h"

#define POLL_TIME (200 * MICROSECOND)
/* For a thread that is stopped or stuck in a way that we cannot tell from slowness. */
#define LONGEST_WAIT (250 * MILLISECOND)

static bool can_run(const struct thread *thread)
{
	char state;

	if (thread->state == THREAD_NATIVE || thread->state == THREAD_PARKED ||
	    !thread->stream.open)
		return !thread->stream.context && thread->run->measuring; /* a new one */
	state = procfs_stat(thread->task.tid).state;
	/* The request is looked at last: had it been answered meanwhile, that would be by us. */
	return state == 'R' || state == 'D' || state == 't' ||
	       (thread_in_cache(thread) && LOAD(thread->stream.context->mailbox.request));
}

static bool is_worth_waiting_for(struct interleaver *interleaver, struct trace_queue *queue,
				 uint64_t now)
{
	struct thread *thread = queue->owner;
	bool is_in_syscall = !thread_in_cache(thread) || LOAD(thread->stream.context->in_syscall);

	if (interleaver->awaited != queue || interleaver->awaited_time != queue->time) {
		interleaver->awaited = queue;
		interleaver->awaited_time = queue->time;
		interleaver->awaited_since = now;
		interleaver->checked_at = is_in_syscall ? 0 : now;
	}
	if (now - interleaver->checked_at < POLL_TIME)
		return true;
	interleaver->checked_at = now;
	return now - interleaver->awaited_since < LONGEST_WAIT && can_run(thread);
}

static void read_queues(const struct interleaver *interleaver)
{
	const struct trace_queue *queue;

	TAILQ_FOREACH(queue, &interleaver->queues, in_interleaver)
		if (queue->owner)
			stream_drain(&((struct thread *)queue->owner)->stream);
}

/* Returns whether anything is left for later. */
static bool advance(struct interleaver *interleaver, uint64_t now)
{
	uint64_t read_at = __builtin_ia32_rdtsc();
	bool has_work = false;
	struct trace_queue *queue;

	read_queues(interleaver);
	while ((queue = interleaver_advance(interleaver, read_at)) &&
	       !is_worth_waiting_for(interleaver, queue, now))
		queue->is_asleep = true;
	TAILQ_FOREACH(queue, &interleaver->queues, in_interleaver) {
		has_work |= !STAILQ_EMPTY(&queue->entries);
		if (queue->owner)
			mailbox_make_room(queue->owner);
	}
	return has_work;
}

uint64_t interleavers_advance(struct run *run, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	for (struct interleaver *interleaver = LIST_FIRST(&run->interleavers), *after; interleaver;
	     interleaver = after) {
		const struct trace_queue *first = TAILQ_FIRST(&interleaver->queues);

		after = LIST_NEXT(interleaver, in_all);
		if (first && (!first->owner || !queue_is_alone(first)) && advance(interleaver, now))
			next = now + POLL_TIME;
		if (interleaver->nr_queues)
			continue;
		LIST_REMOVE(interleaver, in_all);
		interleaver_free(interleaver);
	}
	return next;
}
