/*
 * A parent sees its child stop and continue, and a stopped child makes no progress. To the tracer
 * a group stop looks like any other, and resuming the thread would cancel it.
 */
#include "check.h"

static volatile struct {
	long progress;
	int finish;
} * shared;

static void *advance(void *unused)
{
	while (!shared->finish) {
		shared->progress++;
		work(1000);
		usleep(50);
	}
	return unused;
}

static void two_threads(void)
{
	pthread_t other = start_thread(advance, NULL);

	advance(NULL);
	join_thread(other);
}

int main(void)
{
	pid_t child;
	int status;

	shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(shared != MAP_FAILED);
	child = start_child(two_threads);
	for (int i = 0; i < 10; i++) {
		long stopped_at;

		CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child);
		CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
		stopped_at = shared->progress;
		usleep(2000);
		CHECK(shared->progress == stopped_at);
		CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, WCONTINUED) == child);
		CHECK(WIFCONTINUED(status));
		while (shared->progress == stopped_at)
			usleep(100);
	}
	for (int i = 0; i < 100; i++)
		CHECK(kill(child, SIGSTOP) == 0 && kill(child, SIGCONT) == 0);
	shared->finish = 1;
	return join_child(child);
}
