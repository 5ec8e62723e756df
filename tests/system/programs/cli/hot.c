/* A program for the optimisers: two hot functions, a biased branch and a function that never runs.
 */
#include <stdio.h>

#define TURNS 300000

static __attribute__((noinline)) unsigned long collatz_steps(unsigned long number)
{
	unsigned long steps = 0;

	for (; number > 1 && steps < 20; steps++)
		number = number & 1 ? 3 * number + 1 : number / 2;
	return steps;
}

static __attribute__((noinline)) unsigned long digit_sum(unsigned long number)
{
	unsigned long sum = 0;

	for (; number; number /= 10)
		sum += number % 10;
	return sum;
}

static __attribute__((noinline)) void never_runs(const char *argument)
{
	fprintf(stderr, "unexpected argument %s\n", argument);
}

int main(int argc, char **argv)
{
	unsigned long total = 0;

	if (argc > 1)
		never_runs(argv[1]);
	for (unsigned long i = 0; i < TURNS; i++) {
		total += collatz_steps(i);
		if (i % 8 == 0)
			total += digit_sum(i);
	}
	printf("%lu\n", total);
	return 0;
}
