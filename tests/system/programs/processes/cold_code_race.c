/* Threads race through code that has never run, so that blocks are linked under their feet. */
#include "check.h"

static pthread_barrier_t start;

/* Returns 4000 * 3, after as many indirect jumps, calls and conditional branches. */
long cold_code(long parity);
__asm__(".text\n"
	"cold_code: xor %eax, %eax\n"
	"	.rept 4000\n"
	"	lea 2f(%rip), %rcx; jmp *%rcx\n"
	"1:	inc %rax; ret\n"
	"2:	call 1b\n"
	"	inc %edi; test $1, %dil; jz 3f\n"
	"	add $2, %rax; jmp 4f\n"
	"3:	lea 2(%rax), %rax\n"
	"4:\n"
	"	.endr\n"
	"	ret\n");

static void *race(void *parity)
{
	pthread_barrier_wait(&start);
	for (int i = 0; i < 3; i++)
		CHECK(cold_code((long)parity + i) == 4000 * 3);
	return NULL;
}

int main(void)
{
	pthread_t threads[6];

	CHECK(pthread_barrier_init(&start, NULL, COUNT(threads)) == 0);
	for (long i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(race, (void *)i);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	return 0;
}
