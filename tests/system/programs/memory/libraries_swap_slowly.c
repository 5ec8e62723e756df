/*
 * A library is loaded, unloaded and overwritten, slowly enough that windows open on each version.
 * Its path, inode and address stay the same, so only its bytes tell the versions apart.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/sendfile.h>

#include "check.h"

#define TURNS 20
#define CALLS 1000000

static void install(int folder, int which)
{
	int from = openat(folder, which == 1 ? "../parts/answer_1.so" : "../parts/answer_2.so",
			  O_RDONLY);
	int to = open("built.so", O_WRONLY | O_CREAT, 0700);

	CHECK(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 30) > 0);
	CHECK(close(from) == 0 && close(to) == 0);
}

int main(int argc, char **argv)
{
	int folder = open(dirname(argv[0]), O_PATH);

	CHECK(argc == 1 && folder >= 0);
	for (int turn = 0; turn < TURNS; turn++) {
		void *library, *answer;
		int which = 1 + turn % 2;

		install(folder, which);
		library = dlopen("./built.so", RTLD_NOW);
		CHECK(library);
		answer = dlsym(library, "answer");
		for (int i = 0; i < CALLS; i++)
			CHECK(call_function(answer) == which);
		CHECK(dlclose(library) == 0);
	}
	return 0;
}
