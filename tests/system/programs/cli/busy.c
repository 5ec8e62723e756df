/*
 * Works a little, prints its pid and then, as its argument says, "spin"s until it is killed,
 * "crash"es, or "catch"es SIGINT and exits with 7.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t caught;
static int *volatile nowhere;

static void catch_signal(int signal)
{
	caught = signal;
}

static __attribute__((noinline)) void work(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];

	if (!strcmp(mode, "catch"))
		signal(SIGINT, catch_signal);
	work();
	printf("pid %d\n", getpid());
	fflush(stdout);
	if (!strcmp(mode, "crash"))
		*nowhere = 1;
	while (!caught)
		work();
	return 7;
}
