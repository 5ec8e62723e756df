/*
 * The child process in which a call does its work. Our parts assert, take signals, wait for any
 * child and change limits; in there, none of that can reach the caller.
 */
#ifndef SKIDLESS_LIBRARY_WORKER_H
#define SKIDLESS_LIBRARY_WORKER_H

#include <signal.h>
#include <skidless.h>
#include <stdio.h>

#include "base/error.h"

/*
 * Sends its messages to @caller, and returns 0 or -1. It sees a copy of the caller's memory, and
 * need not free its own.
 */
typedef int worker_job(const void *request, FILE *caller, struct skidless_error *error);

/* In memory that both share, so that a worker can fill it in whatever state it is in. */
struct worker_outcome {
	bool succeeded;
	int signal;		     /* that of a crash, or 0 */
	struct skidless_error error; /* its cause is 0 unless the worker has said why it failed */
};

struct worker {
	worker_job *job;
	const void *request;
	struct worker_outcome *outcome;
	int socket;
	pid_t parent;
	sigset_t mask; /* the caller's; all signals are blocked at first */
};

/* The build leads our parts' fork() to the first, and the second to libc's. */
pid_t __wrap_fork(void);
pid_t __real_fork(void);

/* In the caller, before the fork. */
void worker_prepare(void);
/* In the child. */
__attribute__((noreturn)) void worker_main(struct worker *worker);

/*
 * For jobs, once no command needs standard error. libdw asserts that it has memory, and without
 * any, libc writes its complaint straight to the descriptor.
 */
void worker_mute(void);
/* For jobs: passes on the error of one of our parts. Returns -1. */
int worker_report(struct skidless_error *error, const struct error *cause);

#endif
