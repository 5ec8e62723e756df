/*
 * A breakpoint, a single step or a fault forces its signal: the kernel unblocks it and resets its
 * handler before the tracer hears. So the tracer may use none, even to deliver another signal.
 */
#include "check.h"

static volatile int handled;

static void count(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_signo == number && context);
	handled++;
}

static void child(void)
{
	work(1000);
}

int main(void)
{
	const int forced[] = { SIGTRAP, SIGSEGV, SIGILL, SIGBUS, SIGSYS };
	struct sigaction action;
	sigset_t mask;

	for (int i = 0; i < COUNT(forced); i++) {
		handle(forced[i], count, 0);
		mask_signal(SIG_BLOCK, forced[i]);
	}
	handle(SIGUSR1, count, 0);
	raise(SIGUSR1);
	work(200000);
	CHECK(join_child(start_child(child)) == 0);
	CHECK(munmap(map_pages(1, PROT_READ | PROT_EXEC), PAGE) == 0);

	CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
	for (int i = 0; i < COUNT(forced); i++) {
		CHECK(sigismember(&mask, forced[i]));
		CHECK(sigaction(forced[i], NULL, &action) == 0 && action.sa_sigaction == count);
		raise(forced[i]);
		CHECK(handled == i + 1);
		mask_signal(SIG_UNBLOCK, forced[i]);
		CHECK(handled == i + 2);
	}
	return 0;
}
