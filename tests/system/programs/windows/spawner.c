/* Until its input ends, threads fork and vfork without a pause, so a tracer finds them at it. */
#include "check.h"

static void *spawn(void *borrows_memory)
{
	for (;;) {
		/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is the hazard */
		pid_t child = borrows_memory ? vfork() : fork();

		if (!child)
			_exit(0);
		CHECK(child > 0 && join_child(child) == 0);
	}
	return NULL;
}

int main(void)
{
	char byte;

	start_thread(spawn, NULL);
	start_thread(spawn, &byte);
	dprintf(STDOUT_FILENO, "busy\n");
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	return 0;
}
