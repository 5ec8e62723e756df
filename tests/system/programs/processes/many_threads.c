/* Three hundred threads are alive at once, and each needs scratch space and buffers of its own. */
#include "check.h"

static pthread_barrier_t all_alive;

static void *meet(void *rounds)
{
	pthread_barrier_wait(&all_alive);
	return (void *)work((int)(long)rounds);
}

int main(void)
{
	pthread_t threads[300];

	CHECK(pthread_barrier_init(&all_alive, NULL, COUNT(threads)) == 0);
	for (long i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(meet, (void *)i);
	for (int i = 0; i < COUNT(threads); i++)
		CHECK((uint64_t)join_thread(threads[i]) == work(i));
	return 0;
}
