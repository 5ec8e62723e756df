/*
 * An ignored signal wakes one thread of a traced process, and another may take it first. The first
 * then comes out of its call with EINTR, and with no stop.
 */
#include <sys/epoll.h>

#include "waits.h"

static void *wait_in_epoll(void *unused)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, near_end, &event) == 0);
	for (int events = 0; !events;)
		CHECK((events = epoll_wait(poller, &event, 1, 2)) >= 0);
	return unused;
}

static void *steal(void *unused)
{
	for (int i = 0; i < 200; i++) {
		mask_signal(SIG_BLOCK, SIGWINCH);
		usleep(300);
		CHECK(kill(getpid(), SIGWINCH) == 0);
		mask_signal(SIG_UNBLOCK, SIGWINCH);
	}
	send_text("end");
	return unused;
}

int main(void)
{
	pthread_t thief;

	open_unix(SOCK_STREAM);
	thief = start_thread(steal, NULL);
	wait_in_epoll(NULL);
	join_thread(thief);
	return 0;
}
