/*
 * The kernel drops an ignored signal at once, unless the process is traced. Then it wakes
 * epoll_wait and sigtimedwait, which fail with EINTR and are never restarted.
 */
#include <sys/epoll.h>

#include "check.h"

static int data[2];

static void waiter(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct timespec long_time = { .tv_sec = 50 };
	int poller = epoll_create1(0);
	sigset_t wanted;

	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, data[0], &event) == 0);
	CHECK(epoll_wait(poller, &event, 1, -1) == 1);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR2);
	CHECK(sigtimedwait(&wanted, NULL, &long_time) == SIGUSR2);
}

static void pester(pid_t child, long call)
{
	const int ignored[] = { SIGWINCH, SIGCHLD, SIGUSR1 };

	await_syscall(child, call);
	for (int i = 0; i < COUNT(ignored); i++) {
		CHECK(kill(child, ignored[i]) == 0);
		usleep(3000);
	}
}

int main(void)
{
	siginfo_t ended = { 0 };
	pid_t child;

	CHECK(pipe(data) == 0 && signal(SIGUSR1, SIG_IGN) != SIG_ERR);
	mask_signal(SIG_BLOCK, SIGUSR2);
	child = start_child(waiter);
	pester(child, SYS_epoll_wait);
	CHECK(waitid(P_PID, child, &ended, WEXITED | WNOHANG) == 0 && !ended.si_pid);
	CHECK(write(data[1], "", 1) == 1);
	pester(child, SYS_rt_sigtimedwait);
	CHECK(kill(child, SIGUSR2) == 0);
	return join_child(child);
}
