/* RLIMIT_AS leaves room for the program and none for a code cache, after fork and after exec. */
#include <sys/resource.h>

#include "check.h"

static void compute(void)
{
	dprintf(STDOUT_FILENO, "%lx\n", work(10000));
}

int main(int argc, char **argv)
{
	const struct rlimit tight = { 16 << 20, 16 << 20 };

	if (argc > 1) {
		map_pages(2048, PROT_READ | PROT_WRITE); /* half of the limit */
		compute();
		return 0;
	}
	CHECK(setrlimit(RLIMIT_AS, &tight) == 0);
	CHECK(join_child(start_child(compute)) == 0);
	execl(argv[0], argv[0], "again", NULL);
	return 1;
}
