/* Three threads count in one cache line, for about a millisecond each. */
#include <pthread.h>

#define THREADS 3

_Alignas(64) volatile long counters[THREADS];

static void *count(void *counter)
{
	for (int i = 0; i < 300000; i++)
		++*(volatile long *)counter;
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, count, (void *)&counters[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
