#include "process/spawn.h"

#include <errno.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUERY_PERSONALITY 0xffffffff

/* A successful exec closes the socket, so the outcome is sent before it and again on failure. */
static __attribute__((noreturn)) void become_program(const struct spawn *spawn, int socket)
{
	struct spawn_outcome outcome = { 0 };
	char go;

	relay_close(spawn->relay);
	if (spawn->files)
		setrlimit(RLIMIT_NOFILE, spawn->files);
	if (spawn->fixes_addresses)
		outcome.randomised =
			personality(personality(QUERY_PERSONALITY) | ADDR_NO_RANDOMIZE) < 0;
	send(socket, &outcome, sizeof(outcome), MSG_NOSIGNAL);
	if (recv(socket, &go, 1, 0) == 1) {
		execvp(spawn->argv[0], spawn->argv);
		outcome.exec_errno = errno;
		send(socket, &outcome, sizeof(outcome), MSG_NOSIGNAL);
	}
	_exit(1);
}

int spawn_fork(struct spawn *spawn, struct error *error)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return error_set(error, "cannot start %s: %s", spawn->argv[0], strerror(errno));
	spawn->socket = sockets[0];
	spawn->pid = fork();
	if (!spawn->pid) {
		close(sockets[0]);
		become_program(spawn, sockets[1]);
	}
	if (spawn->pid < 0) {
		error_set(error, "cannot start %s: %s", spawn->argv[0], strerror(errno));
		close(sockets[0]);
	}
	close(sockets[1]);
	return spawn->pid < 0 ? -1 : 0;
}

void spawn_start(const struct spawn *spawn)
{
	send(spawn->socket, "", 1, MSG_NOSIGNAL);
}

struct spawn_outcome spawn_finish(const struct spawn *spawn)
{
	struct spawn_outcome outcome = { 0 };

	while (recv(spawn->socket, &outcome, sizeof(outcome), MSG_DONTWAIT) > 0)
		continue;
	close(spawn->socket);
	return outcome;
}

void spawn_kill(const struct spawn *spawn)
{
	int status;

	kill(spawn->pid, SIGKILL);
	while (TEMP_FAILURE_RETRY(waitpid(spawn->pid, &status, 0)) > 0 && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, spawn->pid, NULL, NULL);
}
