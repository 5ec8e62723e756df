/* A program that runs natively, while we relay signals to it as the engine does. */
#ifndef SKIDLESS_PROCESS_NATIVE_H
#define SKIDLESS_PROCESS_NATIVE_H

#include <poll.h>

#include "process/spawn.h"

struct native {
	struct spawn child; /* its pid is 0 if we only wait for a signal */
	struct relay relay;
	uint32_t bell;
	uint64_t started;
	bool has_ended;
	int status; /* as waitpid() gives it */

	/* For the caller to set, if it traces the program: takes each result of waitpid(). */
	void (*waited)(void *user, pid_t tid, int status);
	void *user;
};

/*
 * Makes the program's process, which waits for native_start(). With no @argv there is none.
 * @files is as in struct spawn. Returns -1, or 0 and then native_finish() or native_abandon() must
 * follow.
 */
int native_prepare(struct native *native, char *const *argv, const struct rlimit *files,
		   struct error *error);
void native_start(struct native *native);

/* Sleeps until one of @fds is ready, something happens to the program or to us, or @until. */
void native_wait(struct native *native, struct pollfd *fds, size_t count, uint64_t until);

/* Waits for the program's end. Returns 0, or -1 if it could not be run. */
int native_finish(struct native *native, struct error *error);
/* Before native_start(). */
void native_abandon(struct native *native);

#endif
