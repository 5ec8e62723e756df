/*
 * Real-time signals arrive once each, in order and with their values, while the receiver computes.
 * A tracer that holds one back and sends it again would reorder them or lose the value.
 */
#include "check.h"

#define SIGNALS 200

static volatile int received;

static void receive(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGRTMIN && context);
	CHECK(info->si_code == SI_QUEUE && info->si_pid != getpid());
	CHECK(info->si_value.sival_int == received);
	received++;
}

static void sender(void)
{
	for (int i = 0; i < SIGNALS; i++) {
		CHECK(sigqueue(getppid(), SIGRTMIN, (union sigval){ .sival_int = i }) == 0);
		if (i % 10 == 0)
			usleep(200);
	}
}

int main(void)
{
	uint64_t sum = work(100);
	pid_t child;

	handle(SIGRTMIN, receive, SA_RESTART);
	child = start_child(sender);
	while (received < SIGNALS)
		CHECK(work(100) == sum);
	CHECK(join_child(child) == 0 && received == SIGNALS);
	return 0;
}
