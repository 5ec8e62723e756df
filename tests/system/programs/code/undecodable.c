/* Bytes that the decoder does not know are for the CPU to judge, at their own address. */
#include "check.h"

extern char starts_well[], bad_bytes[];
static volatile int faults;

/* 0x06 was push %es, and means nothing in 64-bit mode. */
__asm__(".text\n"
	"starts_well: mov $7, %eax\n"
	"bad_bytes: .byte 0x06\n"
	"	inc %eax\n"
	"	ret\n");

static void step_over(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGILL && info->si_addr == bad_bytes);
	CHECK(SAVED(context, RIP) == (greg_t)bad_bytes);
	SAVED(context, RIP)++;
	faults++;
}

int main(void)
{
	handle(SIGILL, step_over, 0);
	for (int i = 1; i <= 10; i++)
		CHECK(call_function(starts_well) == 8 && faults == i);
	return 0;
}
