/*
 * writers N [stop]: the first thread, another and a child write to one word N, 2N and 3N times.
 * With "stop", its parent is stopped meanwhile, and so cannot empty any buffer.
 */
#include <sys/prctl.h>

#include "check.h"

volatile long watched;
static long rounds;

#define WRITER(name, times)                               \
	static __attribute__((noinline)) void name(void)  \
	{                                                 \
		prctl(PR_SET_NAME, #name);                \
		for (long i = 0; i < (times)*rounds; i++) \
			watched = (times);                \
	}

WRITER(in_main, 1)
WRITER(in_thread, 2)
WRITER(in_child, 3)

static void *start(void *unused)
{
	in_thread();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pid_t child;
	int status;

	CHECK(argc > 1);
	rounds = strtol(argv[1], NULL, 10);
	CHECK(argc == 2 || kill(getppid(), SIGSTOP) == 0);
	child = start_child(in_child);
	CHECK(pthread_create(&thread, NULL, start, NULL) == 0);
	in_main();
	CHECK(pthread_join(thread, NULL) == 0);
	status = join_child(child);
	CHECK(argc == 2 || kill(getppid(), SIGCONT) == 0);
	return status;
}
