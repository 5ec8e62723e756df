/* longjmp abandons frames and deep recursion outruns any stack of predicted returns. */
#include <setjmp.h>

#include "check.h"

static jmp_buf top;
static volatile int returns;

__attribute__((noinline)) static void descend(int depth, int jump)
{
	if (depth > 0)
		descend(depth - 1, jump);
	else if (jump)
		longjmp(top, 1);
	returns++;
}

int main(void)
{
	static int jumps;

	while (jumps < 500) {
		if (!setjmp(top))
			descend(jumps, 1);
		jumps++;
	}
	descend(100000, 0);
	CHECK(returns == 100001);
	return 0;
}
