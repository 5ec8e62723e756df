/* A 32-bit child, whose bytes would decode differently, runs unchanged. */
#include <libgen.h>

#include "check.h"

static void become_32_bit(void)
{
	execl("../parts/i386", "i386", NULL);
	_exit(errno);
}

int main(int argc, char **argv)
{
	int status;

	CHECK(argc == 1 && chdir(dirname(argv[0])) == 0);
	status = join_child(start_child(become_32_bit));
	if (status == ENOEXEC)
		skip("the kernel runs no 32-bit programs");
	CHECK(status == 100);
	return 0;
}
