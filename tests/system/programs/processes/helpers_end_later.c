/* The program does not wait for its helpers. Each works a little once the one before it has gone.
 */
#include "check.h"

int main(void)
{
	for (int helper = 0; helper < 3; helper++) {
		int ends[2];
		pid_t child;

		CHECK(pipe(ends) == 0);
		child = fork();
		CHECK(child >= 0);
		if (child)
			return 0;
		close(ends[1]);
		CHECK(read(ends[0], &child, 1) == 0);
		dprintf(STDOUT_FILENO, "%d %lx\n", helper, work(10000));
	}
	return 0;
}
