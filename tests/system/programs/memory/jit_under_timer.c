/*
 * A timer interrupts a loop that rewrites a function before each call, and so finds the thread on
 * its way out of stale translations. The handler must see native addresses and registers.
 */
#include <stdbool.h>
#include <sys/time.h>

#include "check.h"

#define TICKS	3000
#define WITNESS 0x1234

extern const char rewrite[], rewriting[], rewritten[];

/* Until *rsi is 0, flips the constant of the function at rdi and calls it. */
__asm__(".text; rewrite: .irp r, r12, r13, r14, r15; push %\\r; .endr;"
	".irp r, r8, r9, r10, r11, r12, r13, r14, r15; mov $0x1234, %\\r; .endr;"
	"rewriting: xorb $1, 1(%rdi); call *%rdi; cmpl $0, (%rsi); jg rewriting;"
	"rewritten: .irp r, r15, r14, r13, r12; pop %\\r; .endr; ret");

static char *function;
static volatile int ticks_left = TICKS;

static void tick(int number, siginfo_t *info, void *context)
{
	const char *pc = (const char *)SAVED(context, RIP);
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	bool is_inside =
		(pc >= rewriting && pc < rewritten) || pc == function || pc == function + 5;

	CHECK(number == SIGALRM && info->si_signo == SIGALRM);
	/* Only the first and the last ticks can come outside the loop. */
	CHECK(is_inside || ticks_left == TICKS || ticks_left <= 0);
	for (int i = REG_R8; is_inside && i <= REG_R15; i++)
		CHECK(registers[i] == WITNESS);
	ticks_left -= is_inside;
}

int main(void)
{
	const struct itimerval often = { { 0, 200 }, { 0, 200 } };

	function = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
	emit_function(function, 0);
	handle(SIGALRM, tick, SA_RESTART);
	CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
	((void (*)(char *, volatile int *))rewrite)(function, &ticks_left);
	return 0;
}
