/* The filter allows mlockall() but no munmap(). Locking must not fill a profiler's memory. */
#include <sys/resource.h>

#include "activities.h"
#include "filter.h"

int main(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ON_CALL(SYS_munmap, SECCOMP_RET_KILL_PROCESS),
					OTHERWISE(SECCOMP_RET_ALLOW) };
	struct rusage before, after;

	install_filter(filter, COUNT(filter));
	CHECK(getrusage(RUSAGE_SELF, &before) == 0);
	mlockall(MCL_CURRENT); /* whether it may is up to RLIMIT_MEMLOCK */
	CHECK(getrusage(RUSAGE_SELF, &after) == 0 &&
	      after.ru_maxrss - before.ru_maxrss < 100 << 10);
	print_work();
	return 0;
}
