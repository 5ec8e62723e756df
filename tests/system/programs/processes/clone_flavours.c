/*
 * Children that are neither plain forks nor threads: one from clone3, whose flags lie in memory,
 * one that sends no signal at its end, and a separate process that shares its parent's memory.
 */
#include <linux/sched.h>
#include <sched.h>

#include "check.h"

static volatile uint64_t result;

static int compute(void *unused)
{
	result = work(20000);
	return unused ? 1 : 5;
}

static void expect_child(long child, uint64_t leaves)
{
	uint64_t own = work(20000);
	int status;

	CHECK(child > 0 && waitpid(child, &status, __WALL) == child);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 5);
	CHECK(result == leaves && own == work(20000));
}

int main(void)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD };
	char *stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (child == 0)
		_exit(compute(NULL));
	if (child < 0 && errno == ENOSYS)
		skip("clone3 is not available");
	expect_child(child, 0);
	expect_child(clone(compute, stack, 0, NULL), 0);
	expect_child(clone(compute, stack, CLONE_VM | SIGCHLD, NULL), work(20000));
	return 0;
}
