/*
 * pthread_cancel sends a signal whose handler unwinds the thread from wherever it was: a blocked
 * system call or a busy loop. The unwinder needs a native address in the signal frame.
 */
#include "check.h"

static volatile pid_t victim;
static int cleaned;

static void clean(void *unused)
{
	cleaned += !unused;
}

static void *await_cancel(void *busy)
{
	pthread_cleanup_push(clean, NULL);
	if (busy) /* NOLINTNEXTLINE(cert-pos47-c): cancelling at any point is the hazard */
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	victim = gettid();
	while (busy)
		work(100);
	pause();
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	for (long i = 0; i < 10; i++) {
		pthread_t thread;

		victim = 0;
		thread = start_thread(await_cancel, (void *)(i % 2));
		while (!victim)
			usleep(100);
		if (i % 2 == 0)
			await_syscall(victim, SYS_pause);
		CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
	}
	CHECK(cleaned == 10);
	return 0;
}
