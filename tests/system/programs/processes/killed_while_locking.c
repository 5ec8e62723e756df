/* An exit or an exec kills threads at any point of a call that moves a profiler's memory. */
#include "check.h"

static int round_number;

static void *lock_often(void *unused)
{
	for (int i = 0; i < 20; i++)
		mlockall(MCL_CURRENT | MCL_ONFAULT); /* whether it may is up to RLIMIT_MEMLOCK */
	return unused;
}

static void leave_meanwhile(void)
{
	start_thread(lock_often, NULL);
	start_thread(lock_often, NULL);
	usleep(round_number * 300);
	if (round_number % 2)
		CHECK(execl("/bin/true", "true", NULL) == 0);
}

int main(void)
{
	for (; round_number < 10; round_number++)
		CHECK(join_child(start_child(leave_meanwhile)) == 0);
	return 0;
}
