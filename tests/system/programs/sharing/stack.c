/* Threads add up their results in an array on the main thread's stack. */
#include "sharing.h"

struct result {
	APART volatile long sum;
};

static void *add(void *argument)
{
	struct result *result = argument;

	for (long i = 0; i < ROUNDS; i++)
		result->sum += i; /* contends */
	return NULL;
}

int main(void)
{
	alignas(LINE) struct result results[2] = { 0 };
	pthread_t first = start_thread(add, &results[0]), second = start_thread(add, &results[1]);

	join_thread(first);
	join_thread(second);
	return 0;
}
