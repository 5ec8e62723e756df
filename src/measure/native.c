#include "measure/native.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/descriptors.h"

static __attribute__((noreturn)) void become_program(char *const *argv, int socket)
{
	int cause;
	char go;

	if (recv(socket, &go, 1, 0) == 1) {
		execvp(argv[0], argv);
		cause = errno;
		send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(1);
}

static int make_process(struct native *native, char *const *argv, struct error *error)
{
	int sockets[2], cause;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return error_set(error, "cannot start %s: %s", argv[0], strerror(errno));
	native->pid = fork();
	if (!native->pid) {
		relay_close(&native->relay);
		setrlimit(RLIMIT_NOFILE, &native->old_files);
		close(sockets[0]);
		become_program(argv, sockets[1]);
	}
	cause = errno;
	close(sockets[1]);
	native->socket = sockets[0];
	native->name = argv[0];
	return native->pid > 0 ? 0
			       : error_set(error, "cannot start %s: %s", argv[0], strerror(cause));
}

static void release(struct native *native)
{
	if (native->socket >= 0)
		close(native->socket);
	setrlimit(RLIMIT_NOFILE, &native->old_files);
	relay_close(&native->relay);
}

int native_prepare(struct native *native, char *const *argv, struct error *error)
{
	*native = (struct native){ .socket = -1 };
	native->old_files = host_raise_file_limit(); /* an event takes one for each CPU or thread */
	relay_open(&native->relay, &native->bell, 1);
	if (argv && make_process(native, argv, error)) {
		release(native);
		return -1;
	}
	native->relay.program = native->pid;
	return 0;
}

void native_start(struct native *native)
{
	native->started = clock_now();
	if (native->pid)
		send(native->socket, "", 1, MSG_NOSIGNAL);
}

static void reap(struct native *native)
{
	pid_t whom = native->waited ? -1 : native->pid, tid;
	/* The news that a process goes on is given once, so a tracer would take it from the parent.
	 */
	int flags = WNOHANG | WUNTRACED | __WALL | (native->waited ? 0 : WCONTINUED);
	int status;

	while (!native->has_ended && (tid = waitpid(whom, &status, flags)) > 0) {
		if (native->waited)
			native->waited(native->user, tid, status);
		else
			native->relay.program_is_stopped = WIFSTOPPED(status);
		if (tid == native->pid && (WIFEXITED(status) || WIFSIGNALED(status))) {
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
	/* So that no signal can come between the look at the bell and the sleep. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	if (!native->bell)
		ppoll(fds, count,
		      &(struct timespec){ (time_t)(left / SECOND), (long)(left % SECOND) }, &old);
	native->bell = 0;
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (native->pid)
		reap(native);
	relay_run(&native->relay, clock_now());
}

int native_finish(struct native *native, struct engine_result *result, struct error *error)
{
	int cause = 0;

	while (native->pid && !native->has_ended)
		native_wait(native, NULL, 0, UINT64_MAX);
	*result = (struct engine_result){ .status = native->status,
					  .interrupted = native->relay.interrupted,
					  .wall_ns = clock_now() - native->started };
	if (native->pid)
		recv(native->socket, &cause, sizeof(cause), MSG_DONTWAIT);
	release(native);
	return cause ? error_set_exec(error, native->name, cause) : 0;
}

void native_abandon(struct native *native)
{
	if (native->pid) {
		kill(native->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(native->pid, NULL, __WALL));
	}
	release(native);
}
