/* Starts a program under ptrace, and explains it when that fails. */
#include "process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/procfs.h"
#include "process/spawn.h"
#include "process/tracee.h"

/* Translated code cannot run without its tracer, so the program must die with us. */
#define OPTIONS (TRACE_TREE | PTRACE_O_EXITKILL)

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

static int trace_to_exec(const struct spawn *spawn, bool *randomised, struct error *error)
{
	const char *name = spawn->argv[0];
	struct spawn_outcome outcome;
	bool has_started;

	if (ptrace(PTRACE_SEIZE, spawn->pid, NULL, (long)OPTIONS) < 0) {
		explain_denial(name, spawn->pid, error);
		spawn_finish(spawn);
		return -1;
	}
	spawn_start(spawn);
	has_started = await_exec(spawn->pid);
	outcome = spawn_finish(spawn);
	*randomised = outcome.randomised;
	if (outcome.exec_errno)
		return error_set_exec(error, name, outcome.exec_errno);
	if (!has_started)
		return error_set(error, "%s was killed before it could start", name);
	return check_program(name, spawn->pid, error);
}

pid_t launch(char *const *argv, bool stays_traced, struct relay *relay, bool *randomised,
	     struct error *error)
{
	struct spawn spawn = { argv, relay, .fixes_addresses = stays_traced };

	if (spawn_fork(&spawn, error))
		return -1;
	if (trace_to_exec(&spawn, randomised, error)) {
		spawn_kill(&spawn);
		return -1;
	}
	if (!stays_traced)
		ptrace(PTRACE_DETACH, spawn.pid, NULL, NULL);
	return spawn.pid;
}
