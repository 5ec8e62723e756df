/* A second thread calls exec. Its siblings vanish, and it takes over the leader's thread ID. */
#include "check.h"

static char **arguments;

static void *compute(void *unused)
{
	while (work(1000))
		;
	return unused;
}

static void *replace(void *unused)
{
	/* Each generation has one argument more. */
	execl(arguments[0], arguments[0], "x", arguments[1], NULL);
	CHECK(!"exec succeeds");
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(gettid() == getpid());
	dprintf(STDOUT_FILENO, "%d %lx\n", argc, work(1000));
	if (argc > 2)
		return 0;
	arguments = argv;
	start_thread(compute, NULL);
	start_thread(replace, NULL);
	compute(NULL);
	return 1;
}
