/* The program has no child, thread or pending signal that it did not make itself. */
#include <sys/stat.h>

#include "check.h"

int main(void)
{
	struct stat tasks;
	sigset_t all, pending;

	sigfillset(&all);
	CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
	work(200000);
	CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
	CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);
	CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
	return 0;
}
