/* A vfork child borrows its parent's memory, and the parent cannot be stopped until it is done. */
#include "check.h"

static volatile uint64_t result;

int main(int argc, char **argv)
{
	if (argc > 1)
		return 6;
	for (volatile int i = 0; i < 6; i++) {
		pid_t child = vfork();

		if (child == 0) {
			usleep(2000);
			result = work(1000 + i);
			if (i % 2)
				execl(argv[0], argv[0], "again", NULL);
			_exit(5);
		}
		CHECK(result == work(1000 + i) && join_child(child) == 5 + i % 2);
	}
	return 0;
}
