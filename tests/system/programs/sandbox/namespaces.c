/*
 * A process enters new namespaces by unshare, clone and setns, and then starts threads, children
 * and a program. It does so again with a full table of descriptors.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "activities.h"

#define NAMESPACES \
	(CLONE_NEWUSER | CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWPID)

static const char *program;
static int is_full;

static void fill_descriptors(void)
{
	const struct rlimit few = { 16, 16 };

	CHECK(!is_full || setrlimit(RLIMIT_NOFILE, &few) == 0);
	while (is_full && fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) >= 0)
		continue;
}

static void inside(void)
{
	run_threads_and_child();
	run_again(program);
}

static void by_unshare(void)
{
	fill_descriptors();
	if (unshare(NAMESPACES) != 0)
		skip("user namespaces are not allowed");
	CHECK(join_child(start_child(inside)) == 0);
}

static void by_clone(void)
{
	pid_t child;

	fill_descriptors();
	child = (pid_t)syscall(SYS_clone, NAMESPACES | SIGCHLD, 0, 0, 0, 0);
	if (!child)
		inside();
	CHECK(join_child(child) == 0);
}

static void by_setns(void)
{
	pid_t owner = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWIPC | SIGCHLD, 0, 0, 0, 0);
	int handle;

	if (!owner)
		_exit(pause());
	handle = (int)syscall(SYS_pidfd_open, owner, 0);
	fill_descriptors();
	CHECK(setns(handle, CLONE_NEWUSER | CLONE_NEWIPC) == 0);
	CHECK(kill(owner, SIGKILL) == 0 && join_child(owner) == -SIGKILL);
	inside();
}

int main(int argc, char **argv)
{
	void (*const ways[])(void) = { by_unshare, by_clone, by_setns };

	if (argc > 1) {
		run_threads();
		dprintf(STDOUT_FILENO, "%d %d\n", dup(STDOUT_FILENO), fcntl(4, F_GETFD));
		return 0;
	}
	program = argv[0];
	for (int i = 0; i < 2 * COUNT(ways); i++) {
		int status;

		is_full = i >= COUNT(ways);
		status = join_child(start_child(ways[i % COUNT(ways)]));
		if (status)
			return status;
	}
	return 0;
}
