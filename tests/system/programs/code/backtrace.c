/* A backtrace, from plain code and through a signal frame, holds only the program's addresses. */
#include <dlfcn.h>
#include <execinfo.h>

#include "check.h"

static void print_frames(int number, siginfo_t *info, void *context)
{
	void *frames[32];
	int count = backtrace(frames, COUNT(frames));
	Dl_info object;

	CHECK(count > 5 && (!number || (info && context)));
	for (int i = 0; i < count; i++) {
		CHECK(dladdr(frames[i], &object));
		printf("%s+%tx\n", object.dli_fname, (char *)frames[i] - (char *)object.dli_fbase);
	}
}

__attribute__((noinline)) static void descend(int depth)
{
	if (depth > 0) {
		descend(depth - 1);
	} else {
		print_frames(0, NULL, NULL);
		raise(SIGUSR1);
	}
	printf("left %d\n", depth);
}

int main(void)
{
	handle(SIGUSR1, print_frames, 0);
	descend(5);
	return 0;
}
