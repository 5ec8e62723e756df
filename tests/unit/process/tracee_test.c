/* A kill must be told from a failure at every stage of a tracee's death. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "process/procfs.h"
#include "process/tracee.h"

static int next_event(pid_t tid)
{
	int status;

	assert_int_equal(waitpid(tid, &status, 0), tid);
	return status >> 16;
}

/* Each time as one that has not been asked before. */
static bool is_dying(pid_t tid)
{
	return tracee_is_dying(&(struct tracee){ .tid = tid });
}

static void a_killed_tracee_is_dying_until_it_has_gone(void **state)
{
	struct tracee tracee = { .tid = fork() };
	siginfo_t death;

	(void)state;
	while (!tracee.tid)
		pause();
	assert_int_equal(tracee_seize(tracee.tid, TRACE_THREAD | PTRACE_O_EXITKILL), 0);
	tracee_interrupt(&tracee);
	assert_int_equal(next_event(tracee.tid), PTRACE_EVENT_STOP);
	assert_false(is_dying(tracee.tid));
	assert_false(procfs_is_leaving(tracee.tid));

	kill(tracee.tid, SIGKILL);
	assert_true(is_dying(tracee.tid));
	assert_int_equal(next_event(tracee.tid), PTRACE_EVENT_EXIT);
	assert_true(is_dying(tracee.tid));

	tracee_resume(&tracee, PTRACE_CONT, 0);
	assert_int_equal(waitid(P_PID, tracee.tid, &death, WEXITED | WNOWAIT), 0);
	assert_true(is_dying(tracee.tid));
	assert_true(procfs_is_leaving(tracee.tid));
	next_event(tracee.tid);
	assert_true(procfs_is_leaving(tracee.tid));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_killed_tracee_is_dying_until_it_has_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
