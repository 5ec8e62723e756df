/*
 * Until its input ends, and for a second at least, threads are blocked in calls that a tracer's
 * interruption would fail, cut short or restart, and one computes. None retries. Then each of the
 * six does some work.
 */
#include <poll.h>
#include <sys/epoll.h>

#include "check.h"

static char message[1 << 20];
static int wake[2], slow[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int woken;

static void in_read(void)
{
	char byte;

	CHECK(read(wake[0], &byte, 1) == 1);
}

static void in_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, wake[0], &event) == 0);
	CHECK(epoll_wait(poller, &event, 1, 50000) == 1);
}

static void in_write(void)
{
	CHECK(write(slow[1], message, sizeof(message)) == sizeof(message));
}

static void in_futex(void)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
}

static void in_user_code(void)
{
	uint64_t sum = work(100);

	while (!woken)
		CHECK(work(100) == sum);
}

static void *wait_and_work(void *wait)
{
	((void (*)(void))wait)();
	return (void *)work(1000000);
}

int main(void)
{
	void *const waits[] = { in_read, in_epoll, in_write, in_futex, in_user_code };
	static char received[sizeof(message)];
	pthread_t threads[COUNT(waits)];
	FILE *input;

	CHECK(pipe(wake) == 0 && pipe(slow) == 0 && pthread_mutex_lock(&lock) == 0);
	for (int i = 0; i < COUNT(waits); i++)
		threads[i] = start_thread(wait_and_work, waits[i]);
	do
		CHECK(sleep(1) == 0);
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0));

	woken = 1;
	input = fdopen(slow[0], "r");
	CHECK(write(wake[1], "ab", 2) == 2 && pthread_mutex_unlock(&lock) == 0);
	CHECK(input && fread(received, sizeof(received), 1, input) == 1);
	for (int i = 0; i < COUNT(threads); i++)
		CHECK((uint64_t)join_thread(threads[i]) == work(1000000));
	return 0;
}
