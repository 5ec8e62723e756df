/*
 * A timer interrupts a loop of calls, returns and indirect jumps at arbitrary points, many of them
 * inside generated code. The handler must see an instruction of the loop, the stack depth that goes
 * with it, and every register as the program left it.
 */
#include <sys/time.h>

#include "check.h"

#define KEPT "rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14"

extern char spin_loop[], spin_leaf[], spin_end[];
static volatile int done __attribute__((used));
static int hits;

/* Runs until done is set, with 0x1234 in the KEPT registers, rsp in r15 and CF set. */
void spin(void);
__asm__(".text\n"
	"spin:	.irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
	"	.irp r, " KEPT "; mov $0x1234, %\\r; .endr\n"
	"	mov %rsp, %r15\n"
	"	stc\n"
	"spin_loop: call spin_leaf\n"
	"	call *2f(%rip)\n"
	"	jmp *3f(%rip)\n"
	"1:	incl done(%rip)\n"
	"	decl done(%rip)\n"
	"	jle spin_loop\n"
	"	jmp spin_end\n"
	"spin_leaf: ret\n"
	"spin_end: .irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr\n"
	"	ret\n"
	".pushsection .data; 2: .quad spin_leaf; 3: .quad 1b; .popsection\n");

static void arm(void)
{
	const struct itimerval soon = { .it_value.tv_usec = 100 + hits % 50 };

	CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
}

static void inspect(int number, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const char *pc = (char *)SAVED(context, RIP);

	CHECK(number == SIGALRM && info->si_code == SI_KERNEL);
	if (hits == 0 && (pc < spin_loop || pc >= spin_end)) {
		arm();
		return;
	}
	CHECK(pc >= spin_loop && pc < spin_end && SAVED(context, EFL) & 1);
	CHECK(SAVED(context, RSP) == SAVED(context, R15) - (pc == spin_leaf ? 8 : 0));
	for (int i = REG_R8; i <= REG_RCX; i++)
		CHECK(i == REG_R15 || registers[i] == 0x1234);
	if (++hits < 300)
		arm();
	else
		done++;
}

int main(void)
{
	handle(SIGALRM, inspect, 0);
	arm();
	spin();
	CHECK(hits == 300);
	return 0;
}
