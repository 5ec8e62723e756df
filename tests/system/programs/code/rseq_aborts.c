/* What a program can see of a restartable sequence that is aborted, and of one that is not. */
#include <sys/rseq.h>

#include "check.h"

#define ABORTS 200
#define CARRY  1

/*
 * Arms a sequence of @body with the carry flag set, and returns 0 if that commits. Its abort
 * handler returns the flags.
 */
#define SEQUENCE(name, body)                                                                   \
	long name(struct rseq *area, long *word);                                              \
	extern const char name##_descriptor[], name##_start[], name##_abort[];                 \
	__asm__(".pushsection __rseq_cs, \"aw\"; .balign 32;" #name "_descriptor: .long 0, 0;" \
		".quad " #name "_start, 1f - " #name "_start, " #name "_abort; .popsection;"   \
		".text;" #name ": stc; lea " #name "_descriptor(%rip), %rax;"                  \
		"mov %rax, 8(%rdi);" #name "_start:" body "; 1: xor %eax, %eax; ret;"          \
		".long 0x53053053;" #name "_abort: pushf; pop %rax; ret")

SEQUENCE(stores, "movq $1, (%rsi); movq $2, (%rsi); movq $3, (%rsi)");
SEQUENCE(spins, "2: pause; jmp 2b");
SEQUENCE(traps, "ud2; nop");

static volatile greg_t interrupted_at;

static struct rseq *area(void)
{
	return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

static uint64_t armed(void)
{
	return ((volatile struct rseq *)area())->rseq_cs;
}

static void *preempt(void *unused)
{
	for (;;)
		usleep(50);
	return unused;
}

static void step_over(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGILL && info->si_addr == traps_start);
	interrupted_at = SAVED(context, RIP);
	if (interrupted_at == (greg_t)traps_start)
		SAVED(context, RIP) += 2;
}

static void check_preemptions(void)
{
	long word;

	for (int aborts = 0; aborts < ABORTS;) {
		long flags = stores(area(), &word);
		uint64_t left = armed();

		CHECK(flags ? flags & CARRY && !left
			    : !left || left == (uintptr_t)stores_descriptor);
		aborts += flags != 0;
	}
	for (int i = 0; i < 10; i++)
		CHECK(spins(area(), &word) & CARRY && !armed());
}

/* Where the kernel knows of no area, nothing aborts. */
static void check_unregistered(void)
{
	CHECK(syscall(SYS_rseq, area(), __rseq_size < 32 ? 32 : __rseq_size, RSEQ_FLAG_UNREGISTER,
		      RSEQ_SIG) == 0);
	CHECK(!traps(area(), NULL) && interrupted_at == (greg_t)traps_start);
}

int main(void)
{
	cpu_set_t one_cpu;

	if (!__rseq_size)
		skip("glibc has not registered restartable sequences");
	handle(SIGILL, step_over, 0);
	while (!interrupted_at) /* a preemption may come before the fault */
		CHECK(traps(area(), NULL) & CARRY && !armed());
	CHECK(interrupted_at == (greg_t)traps_abort);

	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	CHECK(sched_setaffinity(0, sizeof(one_cpu), &one_cpu) == 0);
	start_thread(preempt, NULL);
	check_preemptions();
	check_unregistered();
	return 0;
}
