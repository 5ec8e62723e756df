/* Threads that allocate, lock and take signals, for other C libraries and for sanitizers. */
#include "check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t total;
static __thread volatile int signals;

static void count_signal(int number)
{
	signals += number == SIGUSR1;
}

static void *run(void *unused)
{
	for (int round = 1; round <= 100; round++) {
		uint64_t *volatile block = calloc(round, sizeof(*block));

		CHECK(block && raise(SIGUSR1) == 0 && signals == round);
		block[round - 1] = work(10000 + round);
		pthread_mutex_lock(&lock);
		total += block[round - 1];
		pthread_mutex_unlock(&lock);
		free(block);
	}
#ifdef LEAK
	static _Atomic int finished;

	CHECK(finished++ || strndup((char[77]){ [0 ... 75] = 'x' }, 76));
#endif
	return unused;
}

int main(void)
{
	pthread_t threads[4];

	signal(SIGUSR1, count_signal);
	for (int i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(run, NULL);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	printf("%lx\n", total);
	return 0;
}
