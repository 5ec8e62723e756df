/* After giving up root, the program and its children may not attach what root has created. */
#include "check.h"

#define NOBODY 65534

static void *compute(void *unused)
{
	dprintf(STDOUT_FILENO, "%d %lx\n", getuid(), work(10000));
	return unused;
}

static void threaded(void)
{
	join_thread(start_thread(compute, NULL));
}

int main(void)
{
	if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
		skip("only root can change its user");
	threaded();
	CHECK(join_child(start_child(threaded)) == 0);
	execl("/bin/sh", "sh", "-c", "echo still here", NULL);
	return 1;
}
