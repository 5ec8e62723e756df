/*
 * A timer interrupts a loop of cpuid and xgetbv. At each, a handler must see all of its inputs, and
 * after it all of its outputs, with the flags unchanged.
 */
#include <cpuid.h>
#include <sys/time.h>

#include "check.h"

#define HITS	 2000
#define FLAGS	 0x8d5 /* the arithmetic ones */
#define OF_SF_AF 0x890
#define JUNK	 0x5500000000 /* in the upper halves, which are ignored and then cleared */

extern char ask_loop[], at_cpuid[], after_cpuid[], at_xgetbv[], after_xgetbv[], ask_end[];
static volatile int done __attribute__((used));
static unsigned answer[4], xcr0;
static int hits, hits_at_cpuid;

void ask(void);
__asm__(".text\n"
	"ask:	push %rbx\n"
	"ask_loop: mov $0x7f, %al; add $1, %al\n"
	"	mov $0x5500000004, %rax; mov $0x5500000003, %rcx; mov $-2, %rbx; mov $-3, %rdx\n"
	"at_cpuid: cpuid\n"
	"after_cpuid: pushfq; popfq; mov $0, %ecx; mov $-1, %rax; mov $-3, %rdx\n"
	"at_xgetbv: xgetbv\n"
	"after_xgetbv: cmpl $0, done(%rip)\n"
	"	je ask_loop\n"
	"ask_end: pop %rbx\n"
	"	ret\n");

static void arm(void)
{
	const struct itimerval soon = { .it_value.tv_usec = 100 + hits % 50 };

	CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
}

static void inspect(int number, siginfo_t *info, void *context)
{
	const char *pc = (char *)SAVED(context, RIP);
	greg_t a = SAVED(context, RAX), b = SAVED(context, RBX);
	greg_t c = SAVED(context, RCX), d = SAVED(context, RDX);

	CHECK(number == SIGALRM && info->si_code == SI_KERNEL);
	CHECK(!hits_at_cpuid || (pc >= ask_loop && pc < ask_end));
	if (pc == at_cpuid || pc == after_cpuid)
		CHECK((SAVED(context, EFL) & FLAGS) == OF_SF_AF);
	if (pc == at_cpuid)
		CHECK(a == JUNK + 4 && c == JUNK + 3 && b == -2 && d == -3);
	if (pc == after_cpuid)
		CHECK(a == answer[0] && b == answer[1] && c == answer[2] && d == answer[3]);
	if (pc == at_xgetbv)
		CHECK(a == -1 && b == answer[1] && c == 0 && d == -3);
	if (pc == after_xgetbv)
		CHECK(a == xcr0 && b == answer[1] && c == 0 && d == 0);
	hits_at_cpuid += pc == at_cpuid || pc == after_cpuid;
	if (++hits < HITS)
		arm();
	else
		done++;
}

int main(void)
{
	__cpuid_count(4, 3, answer[0], answer[1], answer[2], answer[3]);
	__asm__ volatile("xgetbv" : "=a"(xcr0) : "c"(0) : "edx");
	handle(SIGALRM, inspect, 0);
	arm();
	ask();
	CHECK(hits_at_cpuid > 0);
	return 0;
}
