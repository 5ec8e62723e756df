/* Starts a program under ptrace, and explains it when that fails. */
#include "process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/procfs.h"
#include "process/tracee.h"

/* A program that is traced in full has no way out of the cache but through us. */
#define OPTIONS (TRACE_TREE | PTRACE_O_EXITKILL)

#define QUERY_PERSONALITY 0xffffffff

/* The child sends these over a socket that its exec closes. */
struct report {
	bool randomised;
	int error;
};

static __attribute__((noreturn)) void become_program(char *const *argv, bool stays_traced,
						     int socket)
{
	struct report report = { 0 };
	char go;

	if (stays_traced)
		report.randomised =
			personality(personality(QUERY_PERSONALITY) | ADDR_NO_RANDOMIZE) < 0;
	send(socket, &report, sizeof(report), MSG_NOSIGNAL);
	if (recv(socket, &go, 1, 0) == 1) {
		execvp(argv[0], argv);
		report.error = errno;
		send(socket, &report, sizeof(report), MSG_NOSIGNAL);
	}
	_exit(1);
}

static int explain_denial(const char *name, pid_t child, struct error *error)
{
	const char *cause = strerror(errno);
	pid_t tracer = (pid_t)procfs_status(child, "TracerPid", 0, 10);
	int scope = procfs_ptrace_scope();

	if (tracer)
		return error_set(error,
				 "cannot trace %s: process %d traces our children already; "
				 "run skidless outside that debugger",
				 name, tracer);
	if (scope == 2)
		return error_set(error,
				 "cannot trace %s: ptrace is for administrators here; as root, run "
				 "'sysctl kernel.yama.ptrace_scope=1'",
				 name);
	if (scope == 3)
		return error_set(
			error,
			"cannot trace %s: ptrace is turned off until the next boot; boot with "
			"kernel.yama.ptrace_scope set to 1",
			name);
	return error_set(error,
			 "cannot trace %s: ptrace failed (%s); a container needs "
			 "--cap-add=SYS_PTRACE or a seccomp profile that allows ptrace",
			 name, cause);
}

/* Returns false if the child ended first. Its last stop or its end is left to be waited for. */
static bool await_exec(pid_t child)
{
	for (;;) {
		siginfo_t stop;

		if (TEMP_FAILURE_RETRY(waitid(P_PID, child, &stop, WEXITED | WNOWAIT)) < 0 ||
		    stop.si_code != CLD_TRAPPED)
			return false;
		if (stop.si_status >> 8 == PTRACE_EVENT_EXEC)
			return true;
		ptrace(PTRACE_CONT, child, NULL, (long)(stop.si_status >> 8 ? 0 : stop.si_status));
	}
}

static int explain_exec(const char *name, int socket, struct error *error)
{
	struct report report;

	if (recv(socket, &report, sizeof(report), MSG_DONTWAIT) != sizeof(report))
		return error_set(error, "%s was killed before it could start", name);
	return error_set_exec(error, name, report.error);
}

static int check_program(const char *name, pid_t child, struct error *error)
{
	struct tracee tracee = { .tid = child };
	int memory;

	if (tracee_load(&tracee) && tracee.regs.cs != USER_CS)
		return error_set_kind(error, ERROR_CANNOT_EXECUTE,
				      "%s is a 32-bit program; skidless runs x86-64 programs only",
				      name);
	if (file_is_privileged(procfs_path(child, "exe").text))
		return error_set_kind(
			error, ERROR_CANNOT_EXECUTE,
			"%s would lose its set-user-ID or other privileges when traced; "
			"run skidless as the user that it becomes",
			name);
	memory = open(procfs_path(child, "mem").text, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return error_set_kind(
			error, ERROR_CANNOT_EXECUTE,
			"cannot read the memory of %s (%s); its file must be readable, "
			"and /proc mounted",
			name, strerror(errno));
	close(memory);
	return 0;
}

static int take_over(const char *name, pid_t child, int socket, bool *randomised,
		     struct error *error)
{
	struct report report = { 0 };

	if (ptrace(PTRACE_SEIZE, child, NULL, (long)OPTIONS) < 0)
		return explain_denial(name, child, error);
	send(socket, "", 1, MSG_NOSIGNAL);
	if (!await_exec(child)) {
		recv(socket, &report, sizeof(report), MSG_DONTWAIT);
		return explain_exec(name, socket, error);
	}
	recv(socket, &report, sizeof(report), MSG_DONTWAIT);
	*randomised = report.randomised;
	return check_program(name, child, error);
}

static void abandon(pid_t child)
{
	int status;

	kill(child, SIGKILL);
	while (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, child, NULL, NULL);
}

pid_t launch(char *const *argv, bool stays_traced, struct relay *relay, bool *randomised,
	     struct error *error)
{
	int sockets[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return error_set(error, "cannot start %s: %s", argv[0], strerror(errno));
	child = fork();
	if (!child) {
		relay_close(relay);
		close(sockets[0]);
		become_program(argv, stays_traced, sockets[1]);
	}
	if (child < 0) {
		error_set(error, "cannot start %s: %s", argv[0], strerror(errno));
	} else if (take_over(argv[0], child, sockets[0], randomised, error)) {
		abandon(child);
		child = -1;
	} else if (!stays_traced) {
		ptrace(PTRACE_DETACH, child, NULL, NULL);
	}
	close(sockets[0]);
	close(sockets[1]);
	return child;
}
