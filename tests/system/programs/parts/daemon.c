/*
 * Leaves a daemon behind, with one thread that computes and one that is blocked. Once a byte
 * arrives on the socket given as standard input, it runs new code and answers there.
 */
#include "check.h"

static volatile int asked;

static void *compute(void *unused)
{
	uint64_t sum = work(1000);

	while (!asked)
		CHECK(work(1000) == sum);
	return unused;
}

int main(void)
{
	pthread_t busy;
	int ready[2];
	char byte;

	CHECK(pipe(ready) == 0);
	if (fork() != 0)
		return read(ready[0], &byte, 1) == 1 ? 0 : 1;
	CHECK(setsid() > 0 && dup2(0, 1) == 1 && dup2(0, 2) == 2);
	alarm(60);
	busy = start_thread(compute, NULL);
	CHECK(write(ready[1], "", 1) == 1);

	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
	asked = 1;
	join_thread(busy);
	printf("finished %lx %g\n", work(1000000), 0.1);
	return 0;
}
