/*
 * Two threads hand a turn to and fro by spinning, with no system call at which a tracer could
 * switch between them. It ends only if both really run, and locked instructions stay atomic.
 */
#include <stdatomic.h>

#include "check.h"

static atomic_long turn, total;

static void *play(void *side)
{
	for (long mine = (long)side; mine < 20; mine += 2) {
		while (turn != mine)
			__builtin_ia32_pause();
		turn++;
	}
	for (int i = 0; i < 200000; i++)
		total++;
	return NULL;
}

int main(void)
{
	pthread_t other = start_thread(play, (void *)1);

	play(NULL);
	join_thread(other);
	CHECK(total == 400000);
	return 0;
}
