/* A program that runs natively, with us standing in for it as the engine does. */
#ifndef SKIDLESS_MEASURE_NATIVE_H
#define SKIDLESS_MEASURE_NATIVE_H

#include <poll.h>
#include <sys/resource.h>

#include "engine/engine.h"
#include "process/relay.h"

struct native {
	pid_t pid; /* 0 if we only wait for a signal */
	const char *name;
	int socket;
	struct relay relay;
	uint32_t bell;
	struct rlimit old_files;
	uint64_t started;
	bool has_ended;
	int status;

	/* For the caller to set, if it traces the program: takes each result of waitpid(). */
	void (*waited)(void *user, pid_t tid, int status);
	void *user;
};

/*
 * Makes the program's process, which waits for native_start(). With no @argv there is none.
 * Returns -1, or 0 and then one of the last two must follow.
 */
int native_prepare(struct native *native, char *const *argv, struct error *error);
void native_start(struct native *native);

/* Sleeps until one of @fds is ready, something happens to the program or to us, or @until. */
void native_wait(struct native *native, struct pollfd *fds, size_t count, uint64_t until);

/* Waits for the program's end. Returns 0, or -1 if it could not be run. */
int native_finish(struct native *native, struct engine_result *result, struct error *error);
/* Before native_start(). */
void native_abandon(struct native *native);

#endif
