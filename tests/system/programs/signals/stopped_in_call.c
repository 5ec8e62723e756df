/* Job control makes some calls fail with EINTR natively. Those must not be restarted. */
#include <sys/epoll.h>

#include "waits.h"

static void waiter(void)
{
	int poller = epoll_create1(0);

	CHECK(epoll_wait(poller, &(struct epoll_event){ 0 }, 1, PATIENCE_S * 1000) < 0);
	CHECK(errno == EINTR);
}

int main(void)
{
	for (int was_woken = 0; was_woken < 2; was_woken++) {
		pid_t child = start_child(waiter);

		await_syscall(child, SYS_epoll_wait);
		if (was_woken)
			CHECK(kill(child, SIGWINCH) == 0);
		await_syscall(child, SYS_epoll_wait);
		CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, WUNTRACED) == child);
		CHECK(kill(child, SIGCONT) == 0 && join_child(child) == 0);
	}
	return 0;
}
