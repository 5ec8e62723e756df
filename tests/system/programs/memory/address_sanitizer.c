/*
 * Built with AddressSanitizer, which claims terabytes at fixed addresses, and whose leak check at
 * exit starts a task that stops the program's threads with ptrace.
 */
#include "check.h"

static void *allocate(void *unused)
{
	for (int size = 1; size < 200; size++) {
		char *volatile block = calloc(size, 1);

		CHECK(block && block[size - 1] == 0);
		free(block);
	}
	return unused;
}

int main(void)
{
	join_thread(start_thread(allocate, NULL));
	printf("%lx\n", work(10000));
	return 0;
}
