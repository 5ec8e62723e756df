/*
 * Reads each line of a heap block once in a region, with branches that a predictor can learn. With
 * an argument, it has done so many times before. The block's address is the output.
 */
#include <skidless/regions.h>
#include <stdio.h>
#include <stdlib.h>

#define LINES	   128
#define LINE_BYTES 64
#define STRIDE	   37 /* which no prefetcher follows */

static __attribute__((noinline)) void visit(const volatile char *block)
{
	for (size_t i = 0; i < LINES; i++) {
		(void)block[i * STRIDE % LINES * LINE_BYTES];
		if (0x9c5a63d1U >> i % 32 & 1)
			__asm__ volatile("nop");
	}
}

static __attribute__((noinline)) void measure(const char *block)
{
	SKIDLESS_REGION_BEGIN();
	visit(block);
	SKIDLESS_REGION_END();
}

int main(int argc, char **argv)
{
	char *block = malloc((size_t)LINES * LINE_BYTES);

	(void)argv;
	for (int i = 0; argc > 1 && i < 100; i++)
		visit(block);
	measure(block);
	printf("%p\n", (void *)block);
	free(block);
	return 0;
}
