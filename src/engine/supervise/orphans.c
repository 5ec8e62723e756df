/*
 * Many programs do not wait for their helpers, which end a moment later, each waking the next. We
 * follow those to their ends, but do not hold up the command for a daemon.
 */
#include "engine/supervise/supervisor.h"
#include "process/procfs.h"

#define QUIET_TIME   (20 * MILLISECOND) /* with all of them asleep */
#define LONGEST_STAY SECOND
#define POLL_TIME    (4 * MILLISECOND)

void orphans_note_exit(const struct thread *thread)
{
	struct orphans *orphans = &thread->supervisor->orphans;
	const size_t room = ARRAY_SIZE(orphans->exiting);

	if (orphans->exiting[(orphans->nr_exits - 1) % room] != thread->task.pid)
		orphans->exiting[orphans->nr_exits++ % room] = thread->task.pid;
}

static bool is_any_awake(const struct supervisor *supervisor)
{
	const struct orphans *orphans = &supervisor->orphans;
	const struct thread *thread;

	FOR_EACH_THREAD(thread, supervisor)
		if (!thread->in_group_stop && procfs_stat(thread->task.tid).state != 'S')
			return true;
	/* A process frees its memory, which takes a while, before it closes its descriptors. */
	for (size_t i = 0; i < ARRAY_SIZE(orphans->exiting); i++)
		if (orphans->exiting[i] && !thread_find_known(supervisor, orphans->exiting[i], 0) &&
		    procfs_is_running(orphans->exiting[i]))
			return true;
	return false;
}

bool orphans_keep_us(struct supervisor *supervisor, uint64_t now)
{
	struct orphans *orphans = &supervisor->orphans;

	if (!orphans->since)
		orphans->since = orphans->last_awake = now;
	if (engine_is_attached(supervisor->config) || supervisor->is_ending ||
	    LIST_EMPTY(&supervisor->threads))
		return false;
	if (now < orphans->next_look)
		return true;
	orphans->next_look = now + POLL_TIME;
	if (is_any_awake(supervisor))
		orphans->last_awake = now;
	return now - orphans->last_awake < QUIET_TIME && now - orphans->since < LONGEST_STAY;
}
