/* The child installs a filter while it shares memory with its parent, which must not get it. */
#include <sched.h>

#include "activities.h"
#include "filter.h"

static int spawn(void *program)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ALLOW_LOADER, ALLOW_CHILDREN, ALLOW_THREADS,
					OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	CHECK(try_filter(filter, COUNT(filter), SECCOMP_FILTER_FLAG_TSYNC) == 0);
	run_again(program);
}

int main(int argc, char **argv)
{
	char *stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;

	if (argc == 1)
		CHECK(join_child(clone(spawn, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, argv[0])) ==
		      0);
	run_threads_and_child();
	return 0;
}
