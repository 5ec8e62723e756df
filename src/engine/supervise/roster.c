/* Finds a program's processes and threads, and tells which of them are at work. */
#include "engine/supervise/roster.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_GENERATIONS 64 /* of new processes, between two looks */
#define MAX_UNSEEN	32 /* the latest pids, which the last look may have missed */

struct household *roster_find(const struct roster *roster, pid_t pid)
{
	for (size_t i = 0; i < roster->households.count; i++)
		if (roster->households.items[i].pid == pid)
			return &roster->households.items[i];
	return NULL;
}

/* Threads keep their order, so the search goes on from the last that was found. */
static const struct member *find_member(const struct household *household, pid_t tid, size_t *from)
{
	for (size_t i = *from; i < household->members.count; i++) {
		if (household->members.items[i].tid == tid) {
			*from = i;
			return &household->members.items[i];
		}
	}
	return NULL;
}

bool roster_has_thread(const struct roster *roster, pid_t pid, pid_t tid)
{
	const struct household *household = roster_find(roster, pid);

	return household && find_member(household, tid, &(size_t){ 0 });
}

/* Signal 0 only asks whether it is one of the process's own threads. */
static bool lodges_with(pid_t other, pid_t pid)
{
	return other != pid && !syscall(SYS_kcmp, other, pid, KCMP_VM, 0, 0) &&
	       tgkill(pid, other, 0) && errno == ESRCH;
}

bool roster_has_lodger(const struct roster *roster, pid_t pid)
{
	pid_t last;

	for (size_t i = 0; i < roster->households.count; i++)
		if (lodges_with(roster->households.items[i].pid, pid))
			return true;
	/* The newest is the likeliest, and comes last so that the answer is fresh. */
	last = procfs_load().last_pid;
	for (pid_t other = MAX(last - MAX_UNSEEN, 1); other <= last + 1; other++)
		if (lodges_with(other, pid))
			return true;
	return false;
}

static void add_household(struct roster *roster, pid_t pid)
{
	VECTOR_PUSH(&roster->households,
		    (struct household){ .pid = pid, .born = procfs_stat(pid).born });
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static bool was_seen(const struct roster *roster, pid_t pid)
{
	return roster->processes.count &&
	       bsearch(&pid, roster->processes.items, roster->processes.count, sizeof(pid),
		       compare_pids);
}

static bool is_descendant(const struct roster *roster, pid_t pid)
{
	for (int i = 0; i < MAX_GENERATIONS && pid > 0 && !was_seen(roster, pid); i++) {
		pid = procfs_stat(pid).parent;
		if (roster_find(roster, pid))
			return true;
	}
	return false;
}

static void find_newcomers(struct roster *roster)
{
	pid_t last_pid = procfs_load().last_pid;
	struct pids now = roster->scratch;

	if (last_pid && last_pid == roster->last_pid)
		return;
	/* A process has its pid a moment before /proc lists it, so the next look is a full one too.
	 */
	roster->last_pid = last_pid == roster->next_last_pid ? last_pid : 0;
	roster->next_last_pid = last_pid;
	procfs_list_processes(&now);
	for (size_t i = 0; i < now.count; i++)
		if (!was_seen(roster, now.items[i]) && !roster_find(roster, now.items[i]) &&
		    is_descendant(roster, now.items[i]))
			add_household(roster, now.items[i]);
	roster->scratch = roster->processes;
	roster->processes = now;
}

/* A thread that is ready to run may be waiting for a CPU, as often as it has done lately. */
static void measure_presence(struct member *member)
{
	struct procfs_times now = procfs_times(member->tid), *recent = &member->recent;

	if (now.run < member->times.run || now.wait < member->times.wait)
		member->times = (struct procfs_times){ 0 };
	recent->run += now.run - member->times.run - recent->run / 4;
	recent->wait += now.wait - member->times.wait - recent->wait / 4;
	member->times = now;
	member->presence = (double)(recent->run + 1) / (double)(recent->run + recent->wait + 1);
}

/* Returns the sum of their presences. */
static double update_members(struct household *household, struct pids *tids)
{
	struct household old = *household;
	size_t from = 0;
	double sum = 0;

	household->members = (__typeof__(household->members)){ 0 };
	procfs_list_threads(household->pid, tids);
	for (size_t i = 0; i < tids->count; i++) {
		struct procfs_stat stat = procfs_stat(tids->items[i]);
		const struct member *known = find_member(&old, tids->items[i], &from);
		struct member member = known ? *known : (struct member){ .tid = tids->items[i] };

		if (member.tid == household->pid && stat.born != household->born)
			break; /* another process has its pid by now */
		if (procfs_is_worker(stat))
			continue;
		member.presence = 0;
		if (stat.state == 'R')
			measure_presence(&member);
		sum += member.presence;
		if (procfs_is_alive(stat))
			VECTOR_PUSH(&household->members, member);
	}
	free(old.members.items);
	return sum;
}

static void release_household(struct household *household)
{
	space_put(household->space);
	free(household->members.items);
}

double roster_update(struct roster *roster)
{
	size_t kept = 0;
	double sum = 0;

	find_newcomers(roster);
	for (size_t i = 0; i < roster->households.count; i++) {
		struct household household = roster->households.items[i];

		sum += update_members(&household, &roster->scratch);
		/* While a thread's exec takes over from the leader, none is to be seen. */
		if (household.members.count || procfs_stat(household.pid).born == household.born)
			roster->households.items[kept++] = household;
		else
			release_household(&household);
	}
	roster->households.count = kept;
	return sum;
}

struct household *roster_pick(const struct roster *roster, double place, pid_t *tid)
{
	for (size_t i = 0; i < roster->households.count; i++) {
		struct household *household = &roster->households.items[i];

		for (size_t j = 0; j < household->members.count; j++) {
			*tid = household->members.items[j].tid;
			place -= household->members.items[j].presence;
			if (place < 0)
				return household;
		}
	}
	return NULL;
}

void roster_init(struct roster *roster, pid_t pid, bool is_new)
{
	*roster = (struct roster){ 0 };
	if (!is_new)
		procfs_list_processes(&roster->processes);
	add_household(roster, pid);
}

void roster_release(struct roster *roster)
{
	for (size_t i = 0; i < roster->households.count; i++)
		release_household(&roster->households.items[i]);
	free(roster->households.items);
	free(roster->processes.items);
	free(roster->scratch.items);
}
