/*
 * Calls through a null pointer in a thread that seldom gets the CPU. The tracer lets it run
 * natively into the fault, and may stop it again before it has run at all. Nothing has been missed
 * then.
 */
#include <sched.h>
#include <setjmp.h>

#include "check.h"

static sigjmp_buf escape;
static void *volatile nowhere;

static void leave(int number, siginfo_t *info, void *context)
{
	(void)info;
	(void)context;
	siglongjmp(escape, number);
}

static void spin(void)
{
	for (;;)
		work(1000);
}

static void expect_fault(void)
{
	if (!sigsetjmp(escape, 1)) {
		call_function(nowhere);
		CHECK(!"the call faults");
	}
}

int main(void)
{
	cpu_set_t here;
	pid_t rival;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	CHECK(sched_setaffinity(0, sizeof(here), &here) == 0);
	handle(SIGSEGV, leave, 0);
	expect_fault();

	rival = start_child(spin);
	CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0);
	for (int i = 0; i < 10; i++)
		expect_fault();
	CHECK(kill(rival, SIGKILL) == 0);
	join_child(rival);
	return 0;
}
