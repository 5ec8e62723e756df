/*
 * Handlers interrupt handlers. Some return and some leave by siglongjmp, so a tracer cannot pair
 * each delivery with a sigreturn.
 */
#include <setjmp.h>

#include "check.h"

static sigjmp_buf top;
static volatile int depth, jump, entered, returned;

static void nest(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_code == SI_TKILL && context);
	entered++;
	work(100);
	if (++depth < 5)
		raise(number);
	else if (jump)
		siglongjmp(top, 1);
	returned++;
}

int main(void)
{
	handle(SIGUSR1, nest, SA_NODEFER);
	for (volatile int i = 0; i < 20; i++) {
		depth = 0;
		jump = i % 2;
		if (!sigsetjmp(top, 1))
			raise(SIGUSR1);
	}
	CHECK(entered == 100 && returned == 50);
	return 0;
}
