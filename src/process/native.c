#include "process/native.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

int native_prepare(struct native *native, char *const *argv, const struct rlimit *files,
		   struct error *error)
{
	*native = (struct native){ .child = { argv, &native->relay, .files = files } };
	relay_open(&native->relay, &native->bell, 1);
	if (argv && spawn_fork(&native->child, error)) {
		relay_close(&native->relay);
		return -1;
	}
	native->relay.program = native->child.pid;
	return 0;
}

void native_start(struct native *native)
{
	native->started = clock_now();
	if (native->child.pid)
		spawn_start(&native->child);
}

static void reap(struct native *native)
{
	pid_t whom = native->waited ? -1 : native->child.pid, tid;
	/* WCONTINUED is reported once, so as a tracer we would take it from the real parent. */
	int flags = WNOHANG | WUNTRACED | __WALL | (native->waited ? 0 : WCONTINUED);
	int status;

	while (!native->has_ended && (tid = waitpid(whom, &status, flags)) > 0) {
		if (native->waited)
			native->waited(native->user, tid, status);
		else
			native->relay.program_is_stopped = WIFSTOPPED(status);
		if (tid == native->child.pid && (WIFEXITED(status) || WIFSIGNALED(status))) {
			native->has_ended = true;
			native->status = status;
		}
	}
}

void native_wait(struct native *native, struct pollfd *fds, size_t count, uint64_t until)
{
	uint64_t now = clock_now(), left;
	sigset_t all, old;

	until = MIN(until, relay_run(&native->relay, now));
	left = until > now ? MIN(until - now, SECOND) : 0;
	/* A signal must not arrive between the test of the bell and the sleep. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	if (!native->bell)
		ppoll(fds, count,
		      &(struct timespec){ (time_t)(left / SECOND), (long)(left % SECOND) }, &old);
	native->bell = 0;
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (native->child.pid)
		reap(native);
	relay_run(&native->relay, clock_now());
}

int native_finish(struct native *native, struct error *error)
{
	int cause;

	while (native->child.pid && !native->has_ended)
		native_wait(native, NULL, 0, UINT64_MAX);
	cause = native->child.pid ? spawn_finish(&native->child).exec_errno : 0;
	relay_close(&native->relay);
	return cause ? error_set_exec(error, native->child.argv[0], cause) : 0;
}

void native_abandon(struct native *native)
{
	if (native->child.pid) {
		spawn_kill(&native->child);
		spawn_finish(&native->child);
	}
	relay_close(&native->relay);
}
