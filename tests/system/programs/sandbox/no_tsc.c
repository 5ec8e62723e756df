/* After PR_SET_TSC, rdtsc faults in this thread, in new threads and in children. */
#include <sys/prctl.h>

#include "activities.h"

int main(void)
{
	CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
	run_threads_and_child();
	run_generated_code();
	return 0;
}
