/* A filter turns a system call into SIGSYS, which names the caller's address. Children keep it. */
#include "filter.h"

extern char after_call[];

long trapped_call(void);
__asm__(".text\n"
	"trapped_call: mov $110, %eax\n" /* getppid */
	"	syscall\n"
	"after_call: ret\n");

static void emulate(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGSYS && info->si_syscall == SYS_getppid);
	CHECK(info->si_call_addr == after_call && SAVED(context, RIP) == (greg_t)after_call);
	SAVED(context, RAX) = 42;
}

static void call(void)
{
	CHECK(trapped_call() == 42);
}

int main(void)
{
	struct sock_filter filter[] = {
		LOAD_NUMBER,
		ON_CALL(SYS_getppid, SECCOMP_RET_TRAP),
		OTHERWISE(SECCOMP_RET_ALLOW),
	};

	handle(SIGSYS, emulate, 0);
	install_filter(filter, COUNT(filter));
	call();
	return join_child(start_child(call));
}
