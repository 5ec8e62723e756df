/*
 * A signal interrupts a blocked read. To restart it the kernel steps rip back by two bytes, which
 * must land on the program's own syscall instruction; without SA_RESTART the call must fail.
 */
#include "check.h"

static int data[2], handled[2];

static void acknowledge(int number, siginfo_t *info, void *context)
{
	const unsigned char *pc = (void *)SAVED(context, RIP);

	CHECK(info->si_pid == getppid());
	CHECK(memcmp(number == SIGUSR1 ? pc : pc - 2, "\x0f\x05", 2) == 0);
	CHECK(SAVED(context, RAX) == (number == SIGUSR1 ? SYS_read : -EINTR));
	CHECK(write(handled[1], "", 1) == 1);
}

static void reader(void)
{
	char byte;

	handle(SIGUSR1, acknowledge, SA_RESTART);
	handle(SIGUSR2, acknowledge, 0);
	CHECK(read(data[0], &byte, 1) == -1 && errno == EINTR);
	CHECK(read(data[0], &byte, 1) == 1 && byte == 'x');
}

int main(void)
{
	const int signals[] = { SIGUSR2, SIGUSR1, SIGUSR1, SIGUSR1 };
	pid_t child;
	char byte;

	CHECK(pipe(data) == 0 && pipe(handled) == 0);
	child = start_child(reader);
	close(handled[1]);
	for (int i = 0; i < COUNT(signals); i++) {
		await_syscall(child, SYS_read);
		CHECK(kill(child, signals[i]) == 0 && read(handled[0], &byte, 1) == 1);
	}
	CHECK(write(data[1], "x", 1) == 1);
	return join_child(child);
}
