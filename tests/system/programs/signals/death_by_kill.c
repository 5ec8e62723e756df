/* SIGKILL gives a tracer no warning. Children die at arbitrary points, then the program itself. */
#include "check.h"

static void compute(void)
{
	for (;;)
		work(1000);
}

int main(void)
{
	for (int i = 0; i < 20; i++) {
		pid_t child = start_child(compute);

		usleep(i * 100);
		CHECK(kill(child, SIGKILL) == 0 && join_child(child) == -SIGKILL);
	}
	dprintf(STDOUT_FILENO, "%lx\n", work(10000));
	return raise(SIGKILL);
}
