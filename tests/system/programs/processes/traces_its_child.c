/* The program is a debugger. A process can have one tracer only, so ours must step aside. */
#include <sys/ptrace.h>

#include "check.h"

static volatile long secret = 1;

static void await_change(void)
{
	while (secret == 1)
		usleep(500);
}

static void volunteer(void)
{
	CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
	raise(SIGSTOP);
	CHECK(secret == 2);
}

static void debug(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	CHECK(ptrace(PTRACE_POKEDATA, child, &secret, 2L) == 0);
	CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0 && join_child(child) == 0);
}

int main(void)
{
	pid_t child;

	debug(start_child(volunteer));
	child = start_child(await_change);
	CHECK(ptrace(PTRACE_ATTACH, child, NULL, NULL) == 0);
	debug(child);
	return 0;
}
