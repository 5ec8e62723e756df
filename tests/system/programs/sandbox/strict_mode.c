/* Strict mode allows read, write, exit and sigreturn, and turns off rdtsc. */
#include "filter.h"

int main(void)
{
	char line[32];
	int length;

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
		skip("strict mode is missing, or there is a filter already");
	length = snprintf(line, sizeof(line), "%lx %g\n", work(200000), 0.1);
	CHECK(write(STDOUT_FILENO, line, length) == length);
	return (int)syscall(SYS_exit, 0);
}
