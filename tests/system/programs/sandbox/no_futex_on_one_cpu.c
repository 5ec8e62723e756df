/* The filter allows only loading and forking, so a thread has no way to sleep or to yield. */
#include <sched.h>

#include "activities.h"
#include "filter.h"

int main(int argc, char **argv)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ALLOW_LOADER, ALLOW_CHILDREN,
					OTHERWISE(SECCOMP_RET_KILL_PROCESS) };
	cpu_set_t one;

	if (argc > 1) {
		run_generated_code();
		return join_child(start_child(print_work));
	}
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
	install_filter(filter, COUNT(filter));
	run_again(argv[0]);
}
