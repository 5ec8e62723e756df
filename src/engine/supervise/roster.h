/* The processes of a program that runs natively, as /proc shows them now and then. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_ROSTER_H
#define SKIDLESS_ENGINE_SUPERVISE_ROSTER_H

#include "engine/process/procfs.h"
#include "engine/supervise/space.h"

struct member {
	pid_t tid;
	double presence; /* the chance that it is on a CPU at this moment */
	struct procfs_times times, recent;
};

struct household {
	pid_t pid;
	uint64_t born;
	VECTOR(struct member) members; /* its living threads */
	struct space *space;	       /* or NULL */
	unsigned sweeps;	       /* tries at taking our memory out of it */
};

struct roster {
	VECTOR(struct household) households;
	struct pids processes; /* all of the machine, when it was last looked at */
	struct pids scratch;
	pid_t last_pid, next_last_pid;
};

/* Processes that run already are left out, but for @pid, unless it @is_new. */
void roster_init(struct roster *roster, pid_t pid, bool is_new);
void roster_release(struct roster *roster);

/* Looks again. Returns the sum of the threads' presences. */
double roster_update(struct roster *roster);
/* The thread at @place, between 0 and that sum. Returns its process, or NULL. */
struct household *roster_pick(const struct roster *roster, double place, pid_t *tid);

struct household *roster_find(const struct roster *roster, pid_t pid);
/* Whether another process has its memory. */
bool roster_has_lodger(const struct roster *roster, pid_t pid);
bool roster_has_thread(const struct roster *roster, pid_t pid, pid_t tid);

#endif
