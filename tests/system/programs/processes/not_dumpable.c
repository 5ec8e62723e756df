/* A process that is not dumpable denies an ordinary tracer its memory and its /proc files. */
#include <sys/prctl.h>

#include "check.h"

static void *compute(void *unused)
{
	char *code = map_pages(1, PROT_READ | PROT_WRITE);

	emit_function(code, 42);
	CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
	dprintf(STDOUT_FILENO, "%d %lx %g\n", call_function(code), work(10000), 0.1);
	return unused;
}

static void threaded(void)
{
	join_thread(start_thread(compute, NULL));
	CHECK(prctl(PR_GET_DUMPABLE) == 0);
}

int main(void)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	threaded();
	return join_child(start_child(threaded));
}
