/* Children are killed within microseconds of their birth, while a tracer is still equipping them.
 */
#include <time.h>

#include "check.h"

#define CHILDREN   400
#define LATEST_NS  150000
#define ODD_STRIDE 7919

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void compute(void)
{
	for (;;)
		work(1000);
}

int main(void)
{
	for (long i = 0; i < CHILDREN; i++) {
		pid_t child = start_child(compute);

		/* A sleep would end at the tracer's next pause. */
		for (long end = now() + i * ODD_STRIDE % LATEST_NS; now() < end;)
			continue;
		CHECK(kill(child, SIGKILL) == 0 && join_child(child) == -SIGKILL);
	}
	return 0;
}
