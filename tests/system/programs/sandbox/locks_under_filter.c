/* The filter allows mlockall(), but nothing that unlocks memory or moves it. */
#include "activities.h"
#include "filter.h"

int main(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER,	 ALLOW_LOADER,
					ALLOW_CHILDREN,	 ALLOW_THREADS,
					ALLOW(mlockall), OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	install_filter(filter, COUNT(filter));
	if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
		skip("the limit on locked memory is too low");
	/* Locked pages cannot be discarded. */
	CHECK(madvise(map_pages(1, PROT_READ), PAGE, MADV_DONTNEED) == -1 && errno == EINVAL);
	run_threads_and_child();
	return 0;
}
