/* The sender of a signal that would kill must not be kept waiting where that does not. */
#include <sys/signalfd.h>

#include "waits.h"

#define ROUNDS 200 /* so many that a wait for each would exhaust our patience */

static sigset_t wanted;

static void sleep_for_ever(void)
{
	CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
	for (;;)
		pause();
}

static void take_by_sigwait(void)
{
	for (int i = 0; i < ROUNDS; i++)
		CHECK(sigwaitinfo(&wanted, NULL) == SIGRTMAX);
}

static void take_by_signalfd(void)
{
	int fd = signalfd(-1, &wanted, 0);
	struct signalfd_siginfo info;

	for (int i = 0; i < ROUNDS; i++)
		CHECK(read(fd, &info, sizeof(info)) == sizeof(info));
}

static pid_t send_many(pid_t child, int number)
{
	for (int i = 0; i < ROUNDS; i++)
		CHECK(kill(child, number) == 0);
	return child;
}

int main(void)
{
	pid_t child;

	alarm(PATIENCE_S);
	sigaddset(&wanted, SIGRTMAX);
	mask_signal(SIG_BLOCK, SIGRTMAX);
	CHECK(join_child(send_many(start_child(take_by_sigwait), SIGRTMAX)) == 0);
	CHECK(join_child(send_many(start_child(take_by_signalfd), SIGRTMAX)) == 0);

	child = send_many(start_child(sleep_for_ever), SIGRTMAX);
	CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, WUNTRACED) == child);
	CHECK(kill(send_many(child, SIGTERM), SIGCONT) == 0 && join_child(child) == -SIGTERM);
	return 0;
}
