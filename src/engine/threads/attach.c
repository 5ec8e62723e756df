/* Seizes the threads of a process that is running. */
#include "engine/threads/attach.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/mappings/install.h"
#include "engine/threads/blocking.h"
#include "engine/threads/lifetime.h"
#include "engine/threads/stops.h"
#include "process/procfs.h"

int attach_check_room(pid_t pid, struct error *error)
{
	enum leftovers leftovers = LEFTOVERS_NONE;
	struct maps maps;

	if (maps_read(&maps, pid)) {
		leftovers = install_leftovers(pid, &maps);
		maps_free(&maps);
	}
	if (leftovers == LEFTOVERS_OWNED)
		return error_set(error, "process %d is already traced by another skidless", pid);
	if (leftovers == LEFTOVERS_OCCUPIED)
		return error_set(
			error,
			"a thread of process %d is still in the code of a skidless that was killed; try again once it has woken",
			pid);
	return 0;
}

void attach_stop(struct thread *thread)
{
	/* PTRACE_SEIZE waits for an exec that is under way, which gives the thread another id. */
	if (!tracee_is_ours(thread->task.tid))
		thread_begin_program(thread);
	blocking_start_clock(thread, 0);
	thread->filter_is_stale = true;
	tracee_interrupt(&thread->tracee);
}

/* Returns whether there may be more. A thread that we trace already starts only traced ones. */
static bool seize_threads(struct run *run, pid_t pid, struct pids *tids)
{
	bool found = false;

	procfs_list_threads(pid, tids);
	for (size_t i = 0; i < tids->count; i++) {
		pid_t tid = tids->items[i];
		struct procfs_stat stat = procfs_stat(tid);
		int failure = procfs_is_alive(stat) && !procfs_is_worker(stat)
				      ? tracee_seize(tid, TRACE_TREE)
				      : -ESRCH;
		struct thread *replaced;

		if (failure == -EINTR) {
			stops_collect(run);
			return true;
		}
		if (failure)
			continue;
		replaced = thread_find(run, tid);
		if (replaced)
			thread_end(replaced);
		attach_stop(thread_new_attached(run, pid, tid, thread_find_known(run, pid, 0)));
		found = true;
	}
	return found;
}

void attach_process(struct run *run, pid_t pid)
{
	struct pids tids = { 0 };

	for (int i = 0; i < PROCFS_LOOKS && LIST_EMPTY(&run->threads); i++)
		while (seize_threads(run, pid, &tids))
			continue;
	free(tids.items);
}
