/* The vdso has no file, reads kernel data relative to rip, and retries when it is slowed. */
#include <sched.h>
#include <sys/time.h>
#include <time.h>

#include "check.h"

static int64_t nanoseconds(const struct timespec *time)
{
	return time->tv_sec * 1000000000 + time->tv_nsec;
}

int main(void)
{
	struct timespec before, now;
	struct timeval day;

	CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before) == 0);
	for (int i = 0; i < 20000; i++) {
		CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
		CHECK(nanoseconds(&now) >= nanoseconds(&before));
		before = now;
	}
	CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now) == 0);
	CHECK(nanoseconds(&now) >= nanoseconds(&before));
	CHECK(gettimeofday(&day, NULL) == 0 && day.tv_sec > 0 && time(NULL) > 0);
	CHECK(sched_getcpu() >= 0);
	return 0;
}
