/*
 * The program closes every descriptor, then fills its table, and still forks, starts a thread and
 * calls exec. A tracer can neither keep a descriptor in it nor count on opening one.
 */
#include <sys/resource.h>

#include "check.h"

static void *compute(void *unused)
{
	return work(10000) ? unused : &errno;
}

static void fill_table(void)
{
	while (dup(STDIN_FILENO) >= 0)
		;
	CHECK(errno == EMFILE && !join_thread(start_thread(compute, NULL)));
}

int main(int argc, char **argv)
{
	const struct rlimit few = { 16, 16 };

	if (argc > 1)
		return dup(STDIN_FILENO) == -1 ? 0 : 1;
	closefrom(3); /* close_range, where the kernel has it */
	CHECK(!join_thread(start_thread(compute, NULL)) && dup(STDIN_FILENO) == 3);
	CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
	fill_table();
	CHECK(join_child(start_child(fill_table)) == 0);
	execl(argv[0], argv[0], "again", NULL); /* linked statically, so it opens no library */
	return 1;
}
