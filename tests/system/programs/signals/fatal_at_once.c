/*
 * A signal that kills ends all threads as it is sent, unless the process is traced. Here a second
 * thread exits as soon as it can know of the signal, and must never get that far.
 */
#include <fcntl.h>
#include <stdbool.h>

#include "check.h"

#define ROUNDS 4

static int ready[2], go[2];
static int fatal;
static void (*send_to)(pid_t pid);

static void by_kill(pid_t pid)
{
	CHECK(kill(pid, fatal) == 0);
}

static void by_tgkill(pid_t pid)
{
	CHECK(tgkill(pid, pid, fatal) == 0);
}

static void by_sigqueue(pid_t pid)
{
	CHECK(sigqueue(pid, fatal, (union sigval){ 0 }) == 0);
}

static void by_pidfd(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	CHECK(syscall(SYS_pidfd_send_signal, fd, fatal, NULL, 0) == 0);
	close(fd);
}

static void by_killpg(pid_t pid)
{
	CHECK(killpg(pid, fatal) == 0);
}

static void before_sigkill(pid_t pid)
{
	by_kill(pid);
	CHECK(kill(pid, SIGKILL) == 0);
}

/* No call that sends signals is made, as for one from a timer or from outside the tree. */
static void by_descriptor(pid_t pid)
{
	int ends[2];

	CHECK(pipe(ends) == 0 && fcntl(ends[0], F_SETOWN, pid) == 0);
	CHECK(fcntl(ends[0], F_SETSIG, fatal) == 0 && fcntl(ends[0], F_SETFL, O_ASYNC) == 0);
	CHECK(write(ends[1], "", 1) == 1);
	close(ends[0]);
	close(ends[1]);
}

static void *exit_when_told(void *unused)
{
	char sends;

	await_syscall(getpid(), SYS_pause);
	CHECK(write(ready[1], "", 1) == 1 && read(go[0], &sends, 1) == 1);
	if (sends)
		send_to(getpid());
	_exit(0);
	return unused;
}

static void victim(void)
{
	CHECK(setpgid(0, 0) == 0);
	start_thread(exit_when_told, NULL);
	syscall(SYS_pause);
}

static void check_death(char sends_itself)
{
	pid_t child;
	char byte;

	CHECK(pipe(ready) == 0 && pipe(go) == 0);
	child = start_child(victim);
	CHECK(read(ready[0], &byte, 1) == 1);
	if (!sends_itself)
		send_to(child);
	CHECK(write(go[1], &sends_itself, 1) == 1);
	CHECK(join_child(child) == -fatal);
	for (int i = 0; i < 2; i++)
		CHECK(close(ready[i]) == 0 && close(go[i]) == 0);
}

int main(void)
{
	void (*const senders[])(pid_t) = { by_kill,   by_tgkill,      by_sigqueue,  by_pidfd,
					   by_killpg, before_sigkill, by_descriptor };
	const int signals[ROUNDS] = { SIGTERM, SIGUSR1, SIGALRM, SIGRTMAX };

	for (int i = 0; i < ROUNDS * COUNT(senders); i++) {
		fatal = signals[i % ROUNDS];
		send_to = senders[i / ROUNDS];
		check_death(false);
		check_death(true);
	}
	return 0;
}
