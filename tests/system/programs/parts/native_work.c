/*
 * native_work HOW MILLISECONDS [NAME]: spends that much CPU time where the engine cannot follow,
 * and prints the pid of the process that did.
 */
#include <asm/prctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <time.h>

#include "filter.h"

static long milliseconds;

static long cpu_milliseconds(void)
{
	struct timespec now;

	CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void spin(void)
{
	for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
		work(100000);
}

static void announce(void)
{
	dprintf(STDOUT_FILENO, "%d\n", getpid());
}

/* The thread stays traced. */
static void with_gs(void)
{
	static uint64_t area[8];

	announce();
	CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, area) == 0);
	spin();
}

/* The engine has to leave the process. */
static void ask_for_tracer(void)
{
	announce();
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		skip("a child may not be traced here");
}

static void traced(void)
{
	ask_for_tracer();
	spin();
}

/* The work is done by a process that the engine never sees. */
static void traced_with_child(void)
{
	ask_for_tracer();
	mask_signal(SIG_BLOCK, SIGCHLD);
	CHECK(join_child(start_child(spin)) == 0);
}

/* Windows leave it alone, unless skidless may read its filter. */
static int filtered(void)
{
	install_filter((struct sock_filter[]){ OTHERWISE(SECCOMP_RET_ALLOW) }, 1);
	spin();
	return 0;
}

int main(int argc, char **argv)
{
	CHECK(argc >= 3);
	milliseconds = strtol(argv[2], NULL, 10);
	if (argc > 3)
		CHECK(prctl(PR_SET_NAME, argv[3]) == 0);
	work(20000);
	if (!strcmp(argv[1], "none"))
		return 0;
	if (!strcmp(argv[1], "filtered"))
		return filtered();
	if (!strcmp(argv[1], "gs"))
		return join_child(start_child(with_gs));
	return join_child(start_child(strcmp(argv[1], "traced") ? traced_with_child : traced));
}
