/*
 * Feeds the interleaving of each process. A thread whose lane is full gets no room in its buffers,
 * which makes way for those that lag. One that lags is waited for only while it can run.
 */
#include <sys/param.h>

#include "engine/process/procfs.h"
#include "engine/supervise/supervisor.h"

#define POLL_TIME (200 * MICROSECOND)
/* For a thread that is stopped or stuck in a way that we cannot tell from slowness. */
#define LONGEST_WAIT (250 * MILLISECOND)

void crews_join(struct thread *thread, const struct thread *parent)
{
	struct supervisor *supervisor = thread->supervisor;
	struct lane *sibling =
		parent && parent->task.pid == thread->task.pid ? parent->stream.lane : NULL;
	struct crew *crew;

	if (supervisor->config->mode != ENGINE_MEMORY)
		return;
	crew = sibling ? sibling->crew : crew_new(supervisor->config->observer);
	if (!sibling)
		LIST_INSERT_HEAD(&supervisor->crews, crew, in_all);
	thread->stream.lane = lane_new(crew, thread->stream.observed, thread, sibling);
}

void crews_flush(const struct thread *thread)
{
	struct lane *lane;

	while (thread->stream.lane && (lane = crew_advance(thread->stream.lane->crew, UINT64_MAX)))
		lane->is_asleep = true;
}

static bool can_run(const struct thread *thread)
{
	char state;

	if (thread->missing != NO_MISS || thread->parked || !thread->stream.open)
		return !thread->stream.context && thread->supervisor->measuring; /* a new one */
	state = procfs_stat(thread->task.tid).state;
	/* The request is looked at last: had it been answered meanwhile, that would be by us. */
	return state == 'R' || state == 'D' || state == 't' ||
	       (thread->in_cache && LOAD(thread->stream.context->mailbox.request));
}

static bool is_worth_waiting_for(struct crew *crew, struct lane *lane, uint64_t now)
{
	struct thread *thread = lane->owner;
	bool is_in_call = !thread->in_cache || LOAD(thread->stream.context->in_call);

	if (crew->awaited != lane || crew->awaited_time != lane->time) {
		crew->awaited = lane;
		crew->awaited_time = lane->time;
		crew->awaited_since = now;
		crew->checked_at = is_in_call ? 0 : now;
	}
	if (now - crew->checked_at < POLL_TIME)
		return true;
	crew->checked_at = now;
	return now - crew->awaited_since < LONGEST_WAIT && can_run(thread);
}

static void read_lanes(const struct crew *crew)
{
	const struct lane *lane;

	TAILQ_FOREACH(lane, &crew->lanes, in_crew)
		if (lane->owner)
			stream_drain(&((struct thread *)lane->owner)->stream);
}

/* Returns whether anything is left for later. */
static bool advance(struct crew *crew, uint64_t now)
{
	uint64_t read_at = __builtin_ia32_rdtsc();
	bool has_work = false;
	struct lane *lane;

	read_lanes(crew);
	while ((lane = crew_advance(crew, read_at)) && !is_worth_waiting_for(crew, lane, now))
		lane->is_asleep = true;
	TAILQ_FOREACH(lane, &crew->lanes, in_crew) {
		has_work |= !STAILQ_EMPTY(&lane->entries);
		if (lane->owner)
			mailbox_make_room(lane->owner);
	}
	return has_work;
}

uint64_t crews_advance(struct supervisor *supervisor, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	for (struct crew *crew = LIST_FIRST(&supervisor->crews), *after; crew; crew = after) {
		const struct lane *first = TAILQ_FIRST(&crew->lanes);

		after = LIST_NEXT(crew, in_all);
		if (first && (!first->owner || !lane_is_alone(first)) && advance(crew, now))
			next = now + POLL_TIME;
		if (crew->nr_lanes)
			continue;
		LIST_REMOVE(crew, in_all);
		crew_free(crew);
	}
	return next;
}
