/* Limits on addresses and on file sizes fall while threads exist, and hold after an exec. */
#include <sys/resource.h>

#include "activities.h"

#define ADDRESSES (400L << 20)

int main(int argc, char **argv)
{
	char *most;

	run_threads();
	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ ADDRESSES, ADDRESSES }) == 0);
	CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ PAGE, PAGE }) == 0);
	most = map_pages(ADDRESSES / PAGE * 3 / 4, PROT_NONE);
	run_threads_and_child();
	CHECK(munmap(most, PAGE) == 0);
	if (argc == 1)
		run_again(argv[0]);
	return 0;
}
