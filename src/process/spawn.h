/* A child process that waits for permission to exec, so that it can be traced or measured first. */
#ifndef SKIDLESS_PROCESS_SPAWN_H
#define SKIDLESS_PROCESS_SPAWN_H

#include <sys/resource.h>

#include "base/error.h"
#include "process/relay.h"

struct spawn {
	char *const *argv;
	struct relay *relay;	    /* which the child closes */
	const struct rlimit *files; /* the child's limit on descriptors, or NULL for ours */
	bool fixes_addresses;	    /* turn address randomisation off */

	pid_t pid; /* these two are set by spawn_fork() */
	int socket;
};

struct spawn_outcome {
	bool randomised; /* the system refused to fix the addresses */
	int exec_errno;	 /* 0 unless the exec failed */
};

/* Returns -1, or 0 and then spawn_finish() must follow. */
int spawn_fork(struct spawn *spawn, struct error *error);
void spawn_start(const struct spawn *spawn);
/* Call it once the child has made its exec or has ended. It does not wait for the child. */
struct spawn_outcome spawn_finish(const struct spawn *spawn);
/* Kills the child, traced or not, and waits for it. */
void spawn_kill(const struct spawn *spawn);

#endif
