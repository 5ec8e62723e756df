/* Recursion to every depth up to 80, left by returns and by longjmp, with work at each level. */
#include <setjmp.h>

#include "check.h"

static jmp_buf top;
static volatile uint64_t sink;

__attribute__((noinline)) static void descend(int depth, int jump)
{
	sink += work(3);
	if (depth > 0)
		descend(depth - 1, jump);
	else if (jump)
		longjmp(top, 1);
	sink += work(3);
}

int main(void)
{
	static int depth;

	for (depth = 0; depth <= 80; depth++) {
		descend(depth, 0);
		if (!setjmp(top))
			descend(depth % 7, 1);
	}
	return 0;
}
