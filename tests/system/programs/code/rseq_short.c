/*
 * Short restartable sequences, which a timer keeps aborting around their last instruction. That one
 * must take effect exactly once, and a handler must never find itself inside a sequence.
 */
#include <sys/rseq.h>
#include <sys/time.h>

#include "check.h"

#define ROUNDS 300000

long total;
extern const char sequence_start[], sequence_end[];

void increment(struct rseq *area);
__asm__(".pushsection __rseq_cs, \"aw\"\n"
	"	.balign 32\n"
	"1:	.long 0, 0\n"
	"	.quad sequence_start, sequence_end - sequence_start, increment\n"
	".popsection\n"
	".text\n"
	"	.long 0x53053053\n"
	"increment: lea 1b(%rip), %rax\n"
	"	mov %rax, 8(%rdi)\n"
	"sequence_start: mov total(%rip), %rcx\n"
	"	lea 1(%rcx), %r11\n"
	"	mov %r11, total(%rip)\n"
	"sequence_end: ret\n");

static _Atomic long ticks;

static struct rseq *area(void)
{
	return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

static void tick(int number, siginfo_t *info, void *context)
{
	const char *pc = (const char *)SAVED(context, RIP);

	CHECK(number == SIGALRM && info->si_signo == SIGALRM);
	CHECK(pc <= sequence_start || pc >= sequence_end);
	increment(area());
	ticks++;
}

static void *count(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		increment(area());
	return unused;
}

int main(void)
{
	const struct itimerval often = { { 0, 500 }, { 0, 500 } };
	pthread_t threads[4];
	cpu_set_t one_cpu;

	if (!__rseq_size)
		skip("glibc has not registered restartable sequences");
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	CHECK(sched_setaffinity(0, sizeof(one_cpu), &one_cpu) == 0);
	handle(SIGALRM, tick, SA_RESTART);
	CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
	for (int i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(count, NULL);
	mask_signal(SIG_BLOCK, SIGALRM);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	CHECK(total == COUNT(threads) * ROUNDS + ticks);
	return 0;
}
