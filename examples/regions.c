/*
 * A benchmark harness that has only its measured calls counted, and not its set-up or warm-up:
 *
 *	cc -O2 vmas.c -o regions
 *	skidless stat --regions -- ./regions
 */
#include <skidless/regions.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT	 1000
#define WARM_UPS 3
#define RUNS	 10

static int compare(const void *first, const void *second)
{
	int a = *(const int *)first, b = *(const int *)second;

	return (a > b) - (a < b);
}

static void shuffle(int *numbers)
{
	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 7919 % COUNT;
}

int main(void)
{
	static int numbers[COUNT];

	for (int run = 0; run < WARM_UPS; run++) {
		shuffle(numbers);
		qsort(numbers, COUNT, sizeof(*numbers), compare);
	}
	for (int run = 0; run < RUNS; run++) {
		shuffle(numbers);
		SKIDLESS_REGION_BEGIN();
		qsort(numbers, COUNT, sizeof(*numbers), compare);
		SKIDLESS_REGION_END();
	}
	printf("the median is %d\n", numbers[COUNT / 2]);
	return 0;
}
