/* TSYNC puts a filter with no futex on a thread that runs and on one that sleeps. */
#include "activities.h"
#include "filter.h"

static volatile int stage, sleeper, finished;
static int ends[2];

__attribute__((noreturn)) static void finish(void)
{
	char byte;

	CHECK(syscall(SYS_getppid) == -1 && errno == EDOM);
	run_generated_code();
	__atomic_fetch_add(&finished, 1, __ATOMIC_SEQ_CST);
	for (;;)
		CHECK(read(ends[0], &byte, 1) == 1);
}

static void *run(void *unused)
{
	for (stage = 1; stage == 1;)
		work(100);
	finish();
	return unused;
}

static void *wait_for_byte(void *unused)
{
	char byte;

	sleeper = gettid();
	CHECK(read(ends[0], &byte, 1) == 1);
	finish();
	return unused;
}

int main(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ALLOW_LOADER, ALLOW(clock_nanosleep),
					ON_CALL(SYS_getppid, SECCOMP_RET_ERRNO | EDOM),
					OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	CHECK(pipe(ends) == 0);
	start_thread(run, NULL);
	start_thread(wait_for_byte, NULL);
	while (!stage || !sleeper)
		usleep(1000);
	await_syscall(sleeper, SYS_read);
	CHECK(try_filter(filter, COUNT(filter), SECCOMP_FILTER_FLAG_TSYNC) == 0);
	CHECK(write(ends[1], "", 1) == 1);
	while (!finished)
		usleep(1000);
	for (stage = 2; finished < 2;)
		usleep(1000);
	print_work();
	_exit(0);
}
