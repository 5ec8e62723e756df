/* A second thread aborts while the first one computes. The whole process dies by SIGABRT. */
#include "check.h"

static void *give_up(void *unused)
{
	dprintf(STDOUT_FILENO, "%lx %p\n", work(10000), unused);
	abort();
}

int main(void)
{
	start_thread(give_up, NULL);
	for (;;)
		work(1000);
}
