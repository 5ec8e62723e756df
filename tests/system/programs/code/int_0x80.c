/* A 32-bit system call from 64-bit code. Its numbers differ: 20 is getpid, and 11 execve. */
#include "check.h"

static void unsupported(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGSEGV && info && context);
	skip("the kernel has no 32-bit system calls");
}

static int call_32(int number)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(0), "c"(0), "d"(0)
			 : "r8", "r9", "r10", "r11");
	return number;
}

int main(void)
{
	handle(SIGSEGV, unsupported, 0);
	for (int i = 0; i < 10; i++)
		CHECK(call_32(20) == getpid() && call_32(11) == -EFAULT);
	return 0;
}
