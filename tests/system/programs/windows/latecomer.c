/*
 * A vfork keeps the main thread from stopping for a tracer. SIGUSR1 ends the only other thread, and
 * a byte of input the child. The main thread then works until the input ends.
 */
#include <poll.h>
#include <sched.h>

#include "check.h"

static void *await_signal(void *unused)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	while (sigwaitinfo(&set, NULL) != SIGUSR1)
		continue;
	return unused;
}

static int await_byte(void *byte)
{
	return write(STDOUT_FILENO, "busy\n", 5) != 5 || read(STDIN_FILENO, byte, 1) != 1;
}

int main(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char byte, *stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;
	pid_t child;

	mask_signal(SIG_BLOCK, SIGUSR1);
	start_thread(await_signal, NULL);
	child = clone(await_byte, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &byte);
	CHECK(child > 0 && join_child(child) == 0);
	dprintf(STDOUT_FILENO, "back\n");
	while (poll(&input, 1, 0) == 0)
		work(1000);
	return 0;
}
