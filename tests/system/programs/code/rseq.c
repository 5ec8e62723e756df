/*
 * Per-CPU counters in a restartable sequence, with more threads than CPUs. The kernel aborts a
 * preempted sequence by its native address, so a translated one would lose updates.
 */
#include <sys/rseq.h>

#include "check.h"

#define ROUNDS 300

/* Without the table, only the way in which it is armed gives a sequence away. */
#ifdef NO_TABLE
#define SECTION	 ".data"
#define DISGUISE ""
#else
#define SECTION	 "__rseq_cs"
#define DISGUISE "nop\n"
#endif

static long counters[4096];

/* The pauses between the load and the store invite preemption. */
void increment(struct rseq *area, long *per_cpu);
__asm__(".pushsection " SECTION ", \"aw\"\n"
	"	.balign 32\n"
	"1:	.long 0, 0\n"
	"	.quad 2f, 4f - 2f, increment\n"
	".popsection\n"
	".text\n"
	"	.long 0x53053053\n" /* glibc's signature, which must precede the abort address */
	"increment: lea 1b(%rip), %rax\n" DISGUISE "	mov %rax, 8(%rdi)\n"
	"2:	mov 4(%rdi), %edx\n"
	"	mov (%rsi,%rdx,8), %rax\n"
	"	mov $1000, %ecx\n"
	"3:	pause\n"
	"	loop 3b\n"
	"	inc %rax\n"
	"	mov %rax, (%rsi,%rdx,8)\n"
	"4:	ret\n");

static void *count(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		increment((void *)((char *)__builtin_thread_pointer() + __rseq_offset), counters);
	return unused;
}

int main(void)
{
	pthread_t threads[8];
	cpu_set_t one_cpu;
	long total = 0;

	if (!__rseq_size)
		skip("glibc has not registered restartable sequences");
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	CHECK(sched_setaffinity(0, sizeof(one_cpu), &one_cpu) == 0);
	for (int i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(count, NULL);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	for (int i = 0; i < COUNT(counters); i++)
		total += counters[i];
	CHECK(total == COUNT(threads) * ROUNDS);
	return 0;
}
