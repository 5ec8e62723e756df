/* Prints what a program inherits. A tracer changes much of this for its own use. */
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "check.h"

int main(int argc, char **argv)
{
	struct sigaction action;
	struct rlimit limit;
	cpu_set_t cpus;
	sigset_t mask;
	int byte;

	for (int i = 0; i < argc; i++)
		printf("argument %s\n", argv[i]);
	for (char **variable = environ; *variable; variable++)
		printf("variable %s\n", *variable);
	CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
	for (int i = 1; i < NSIG; i++)
		if (sigaction(i, NULL, &action) == 0)
			printf("signal %d: ignored %d, blocked %d\n", i,
			       action.sa_handler == SIG_IGN, sigismember(&mask, i));
	for (int i = 0; i < 1024; i++)
		if (fcntl(i, F_GETFD) >= 0)
			printf("descriptor %d: flags %x\n", i, fcntl(i, F_GETFL));
	for (int i = 0; i < RLIM_NLIMITS; i++)
		if (getrlimit(i, &limit) == 0)
			printf("limit %d: %lu %lu\n", i, limit.rlim_cur, limit.rlim_max);
	CHECK(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
	printf("cpus %d, nice %d, umask %o\n", CPU_COUNT(&cpus), nice(0), umask(0));
	printf("no new privileges %d, seccomp %d\n", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0),
	       prctl(PR_GET_SECCOMP));
	while ((byte = getchar()) != EOF)
		putchar(byte);
	return 0;
}
