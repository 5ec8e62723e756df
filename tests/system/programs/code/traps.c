/*
 * Instructions that raise a signal. The handler must be shown their own address, in the context
 * and in si_addr: that of the instruction for a fault, and of the next one for a trap.
 */
#include "check.h"

extern char run_ud2[], run_int3[], run_divide[], run_halt[];
extern char at_ud2[], at_int3[], at_divide[], at_halt[];
static volatile struct {
	int number;
	char *pc, *address;
} seen;

static void note_and_return(int number, siginfo_t *info, void *context)
{
	seen.number = number;
	seen.pc = (char *)SAVED(context, RIP);
	seen.address = info->si_addr;
	SAVED(context, RIP) = *(greg_t *)SAVED(context, RSP);
	SAVED(context, RSP) += 8;
}

__asm__(".text\n"
	"run_ud2: nop; at_ud2: ud2\n"
	"run_int3: nop; at_int3: int3\n"
	"run_divide: xor %ecx, %ecx; at_divide: div %ecx\n"
	"run_halt: nop; at_halt: hlt\n");

int main(void)
{
	handle(SIGILL, note_and_return, 0);
	handle(SIGTRAP, note_and_return, 0);
	handle(SIGFPE, note_and_return, 0);
	handle(SIGSEGV, note_and_return, 0);
	for (int i = 0; i < 10; i++) {
		call_function(run_ud2);
		CHECK(seen.number == SIGILL && seen.pc == at_ud2 && seen.address == at_ud2);
		call_function(run_int3);
		CHECK(seen.number == SIGTRAP && seen.pc == at_int3 + 1);
		call_function(run_divide);
		CHECK(seen.number == SIGFPE && seen.pc == at_divide && seen.address == at_divide);
		call_function(run_halt);
		CHECK(seen.number == SIGSEGV && seen.pc == at_halt);
	}
	return 0;
}
