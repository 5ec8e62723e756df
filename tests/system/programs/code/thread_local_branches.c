/* Calls and jumps through fs: the rewritten load of the target must keep its segment prefix. */
#include "check.h"

__thread long (*local_function)(void);

long call_through_fs(void);
long jump_through_fs(void);
__asm__(".text\n"
	"call_through_fs: push %rax\n"
	"	call *%fs:local_function@tpoff\n"
	"	pop %rcx\n"
	"	ret\n"
	"jump_through_fs: jmp *%fs:local_function@tpoff\n");

static long one(void)
{
	return 1;
}

static long two(void)
{
	return 2;
}

static void *call_own(void *function)
{
	local_function = function;
	for (int i = 0; i < 10000; i++)
		CHECK(call_through_fs() + jump_through_fs() == 2 * local_function());
	return NULL;
}

int main(void)
{
	pthread_t other = start_thread(call_own, one);

	call_own(two);
	join_thread(other);
	return 0;
}
