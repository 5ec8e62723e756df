/* A filter installed midway kills on any system call but two. The tracer may add none. */
#include "filter.h"

int main(void)
{
	struct sock_filter filter[] = {
		LOAD_NUMBER,
		ON_CALL(SYS_write, SECCOMP_RET_ALLOW),
		ON_CALL(SYS_exit_group, SECCOMP_RET_ALLOW),
		OTHERWISE(SECCOMP_RET_KILL_PROCESS),
	};
	char line[32];
	int length;

	install_filter(filter, COUNT(filter));
	length = snprintf(line, sizeof(line), "%lx %g\n", work(200000), 0.1);
	CHECK(write(STDOUT_FILENO, line, length) == length);
	_exit(0);
}
