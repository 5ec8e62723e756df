/*
 * Many programs do not wait for their helpers, which end a moment later, each waking the next. We
 * follow those to their ends, but do not hold up the command for a daemon.
 */
#include "engine/supervisor/orphans.h"

#include "process/procfs.h"

#define QUIET_TIME   (20 * MILLISECOND) /* with all of them asleep */
#define LONGEST_STAY SECOND
#define POLL_TIME    (4 * MILLISECOND)

static bool is_any_awake(const struct run *run)
{
	const struct thread *thread;

	FOR_EACH_THREAD(thread, run)
		if (thread->state != THREAD_GROUP_STOPPED &&
		    procfs_stat(thread->task.tid).state != 'S')
			return true;
	/* A process frees its memory, which takes a while, before it closes its descriptors. */
	for (size_t i = 0; i < ARRAY_SIZE(run->exiting); i++)
		if (run->exiting[i] && !thread_find_known(run, run->exiting[i], 0) &&
		    procfs_is_running(run->exiting[i]))
			return true;
	return false;
}

bool orphans_are_active(struct orphans *orphans, const struct run *run, uint64_t now)
{
	if (!orphans->since)
		orphans->since = orphans->last_awake = now;
	if (engine_is_attached(run->config) || run->is_ending || LIST_EMPTY(&run->threads))
		return false;
	if (now < orphans->next_look)
		return true;
	orphans->next_look = now + POLL_TIME;
	if (is_any_awake(run))
		orphans->last_awake = now;
	return now - orphans->last_awake < QUIET_TIME && now - orphans->since < LONGEST_STAY;
}
