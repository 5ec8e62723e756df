/*
 * The stack overflows on a call, and the handler runs on an alternate stack with little to spare.
 * The call must not have moved rsp, and the tracer may put nothing of its own on either stack.
 */
#include <sys/auxv.h>

#include "check.h"

extern char bottomless[];
__asm__(".text\nbottomless: call bottomless\n");

static void overflowed(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGSEGV && SAVED(context, RIP) == (greg_t)bottomless);
	CHECK(SAVED(context, RSP) - 8 == (greg_t)info->si_addr);
	CHECK(*(char **)SAVED(context, RSP) == bottomless + 5);
	_exit(0);
}

static void *overflow(void *unused)
{
	/* Above the kernel's minimum, there is room for the handler and for binding _exit. */
	stack_t small = { .ss_size = 2 * getauxval(AT_MINSIGSTKSZ) + PAGE };
	char *guard = map_pages(16, PROT_READ | PROT_WRITE);

	CHECK(mprotect(guard, PAGE, PROT_NONE) == 0);
	small.ss_sp = guard + PAGE;
	CHECK(sigaltstack(&small, NULL) == 0);
	call_function(bottomless);
	return unused;
}

int main(void)
{
	handle(SIGSEGV, overflowed, SA_ONSTACK);
	join_thread(start_thread(overflow, NULL));
	return 1;
}
