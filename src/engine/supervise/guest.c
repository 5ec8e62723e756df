/* What it takes to be the guest of a program, which must go on whatever becomes of us. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/process/procfs.h"
#include "engine/supervise/supervisor.h"

/* The list is our own: a robust mutex would keep its links where the program can write. */
static struct {
	struct robust_list_head head, *old_head;
	struct robust_list entry;
} will;

void guest_arrive(struct supervisor *supervisor)
{
	struct doorbell *doorbell = doorbell_of(supervisor);
	size_t size;

	doorbell->life = gettid();
	will.entry.next = &will.head.list;
	will.head = (struct robust_list_head){
		.list.next = &will.entry,
		.futex_offset = (long)((uintptr_t)&doorbell->life - (uintptr_t)&will.entry),
	};
	syscall(SYS_get_robust_list, 0, &will.old_head, &size);
	syscall(SYS_set_robust_list, &will.head, sizeof(will.head));
}

void guest_depart(struct supervisor *supervisor)
{
	STORE(doorbell_of(supervisor)->life, FUTEX_OWNER_DIED);
	syscall(SYS_set_robust_list, will.old_head, sizeof(will.head));
}

int guest_check_room(pid_t pid, struct error *error)
{
	enum leftovers leftovers = LEFTOVERS_NONE;
	struct maps maps;

	if (maps_read(&maps, pid)) {
		leftovers = space_leftovers(&(struct tracee){ .tid = pid }, &maps);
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

void guest_stop(struct thread *thread)
{
	/* PTRACE_SEIZE waits for an exec that is under way, which gives the thread another id. */
	if (!tracee_is_ours(thread->task.tid))
		thread_begin_program(thread);
	thread->blocking.began = __builtin_ia32_rdtsc();
	tracee_interrupt(&thread->tracee);
}

/* Returns whether there may be more. A thread that we trace already starts only traced ones. */
static bool seize_threads(struct supervisor *supervisor, pid_t pid, struct pids *tids)
{
	bool found = false;

	procfs_list_threads(pid, tids);
	for (size_t i = 0; i < tids->count; i++) {
		pid_t tid = tids->items[i];
		struct thread *replaced;
		int failure =
			procfs_is_alive(procfs_stat(tid)) ? tracee_seize(tid, TRACE_TREE) : -ESRCH;

		if (failure == -EINTR) {
			stops_collect(supervisor);
			return true;
		}
		if (failure)
			continue;
		replaced = thread_find(supervisor, tid);
		if (replaced)
			thread_end(replaced);
		guest_stop(
			thread_meet(supervisor, pid, tid, thread_find_known(supervisor, pid, 0)));
		found = true;
	}
	return found;
}

void guest_attach(struct supervisor *supervisor, pid_t pid)
{
	struct pids tids = { 0 };

	for (int i = 0; i < PROCFS_LOOKS && LIST_EMPTY(&supervisor->threads); i++)
		while (seize_threads(supervisor, pid, &tids))
			continue;
	free(tids.items);
}
