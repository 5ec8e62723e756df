/*
 * Threads come and go, and start threads themselves. A new thread's first stop may precede its
 * parent's event, and what the engine keeps for a thread is reused at once.
 */
#include "check.h"

static void *branch_out(void *depth)
{
	pthread_t left, right;

	if (!depth)
		return (void *)work(100);
	left = start_thread(branch_out, (char *)depth - 1);
	right = start_thread(branch_out, (char *)depth - 1);
	return (void *)((uint64_t)join_thread(left) + (uint64_t)join_thread(right));
}

int main(void)
{
	for (int i = 0; i < 8; i++)
		CHECK((uint64_t)branch_out((void *)4) == 16 * work(100));
	return 0;
}
