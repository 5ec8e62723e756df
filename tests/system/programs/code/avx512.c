/*
 * Masked gathers, scatters and loads beside an inaccessible page, EVEX's scaled displacement, and
 * mask and upper vector registers that stay live across branches, a system call and a signal.
 */
#include "check.h"

static const int lanes[16] = { -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };

static void clobber(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGUSR1 && info && context);
	__asm__ volatile("kxorw %k1, %k1, %k1; vpxord %zmm30, %zmm30, %zmm30");
}

int main(void)
{
	int *edge = (int *)map_edge();

	if (!__builtin_cpu_supports("avx512f"))
		skip("the CPU has no AVX-512");
	handle(SIGUSR1, clobber, 0);
	for (int i = 1; i <= 4; i++)
		edge[-i] = i;

	/* The compiler does not use these registers, as it has not been told of AVX-512. */
	__asm__ volatile("kmovw %0, %%k1; vmovdqu32 %1, %%zmm30" : : "r"(0xf), "m"(lanes));
	for (int i = 0; i < 1000; i++) {
		if (i % 100 == 0)
			raise(SIGUSR1);
		work(3);
		__asm__ volatile("kmovw %%k1, %%k2; vpgatherdd (%0,%%zmm30,4), %%zmm29%{%%k2%};"
				 "vpsubd %%zmm30, %%zmm29, %%zmm29;"
				 "kmovw %%k1, %%k2; vpscatterdd %%zmm29, (%0,%%zmm30,4)%{%%k2%};"
				 "vmovdqu32 64(%1), %%zmm28%{%%k1%}%{z%};"
				 "vmovdqu32 %%zmm28, -128(%1)"
				 :
				 : "r"(edge), "r"(edge - 20)
				 : "memory");
	}
	for (int i = 1; i <= 4; i++)
		CHECK(edge[-i] == 1001 * i && edge[-48 - i] == 1001 * i);
	return 0;
}
