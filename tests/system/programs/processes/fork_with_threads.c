/*
 * Several threads fork at once. Each child has one thread and a copy of the memory, but would go on
 * sharing the engine's buffers with its parent.
 */
#include "check.h"

static uint64_t expected;

static void compute(void)
{
	CHECK(work(5000) == expected);
}

static void *fork_often(void *unused)
{
	for (int i = 0; i < 8; i++) {
		pid_t child = start_child(compute);

		compute();
		CHECK(join_child(child) == 0);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[3];

	expected = work(5000);
	for (int i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(fork_often, NULL);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	return 0;
}
