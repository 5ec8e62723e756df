/*
 * sigsuspend and ppoll unblock a signal only for the length of the call. If the tracer lets the
 * thread run before delivering it, the old mask is back and the signal is stuck.
 */
#include <poll.h>

#include "check.h"

static volatile int handled;

static void count(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_signo == number);
	CHECK(sigismember(&((ucontext_t *)context)->uc_sigmask, number));
	handled++;
}

int main(void)
{
	sigset_t none, now;

	sigemptyset(&none);
	handle(SIGUSR1, count, SA_RESTART);
	mask_signal(SIG_BLOCK, SIGUSR1);
	for (int i = 0; i < 20; i++) {
		raise(SIGUSR1);
		CHECK(handled == i);
		CHECK((i % 2 ? sigsuspend(&none) : ppoll(NULL, 0, NULL, &none)) == -1);
		CHECK(errno == EINTR && handled == i + 1);
		CHECK(sigprocmask(SIG_BLOCK, NULL, &now) == 0 && sigismember(&now, SIGUSR1));
	}
	return 0;
}
