/*
 * A program is overwritten between two runs, keeping its path, inode, size and modification time.
 * Code that is remembered per file must not be taken for the new contents.
 */
#include <fcntl.h>
#include <libgen.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "check.h"

static void install(int folder, const char *name)
{
	const struct timespec times[2] = { { .tv_sec = 1 }, { .tv_sec = 1 } };
	int from = openat(folder, name, O_RDONLY), to = open("built", O_WRONLY | O_CREAT, 0700);

	CHECK(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 30) > 0);
	CHECK(futimens(to, times) == 0 && close(from) == 0 && close(to) == 0);
}

static void run_built(void)
{
	execl("./built", "built", NULL);
}

int main(int argc, char **argv)
{
	int folder = open(dirname(argv[0]), O_PATH);

	CHECK(argc == 1 && folder >= 0);
	for (int i = 0; i < 6; i++) {
		install(folder, i % 2 ? "../parts/answer_2" : "../parts/answer_1");
		CHECK(join_child(start_child(run_built)) == 1 + i % 2);
	}
	return 0;
}
