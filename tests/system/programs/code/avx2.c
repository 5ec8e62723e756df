/*
 * Gathers and masked loads whose unused lanes point at an inaccessible page, and a gather that
 * faults in lane 3 and must resume with its vector state whole.
 */
#include <immintrin.h>

#include "check.h"

static int *edge;
static volatile int faults;

static void open_page(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGSEGV && info->si_addr == edge && context);
	CHECK(mprotect(edge, PAGE, PROT_READ) == 0);
	faults++;
}

__attribute__((target("avx2"))) static void gather(void)
{
	const __m256i lanes = _mm256_setr_epi32(-3, -2, -1, 0, 1, 2, 3, 4);
	__m256i sum = _mm256_setzero_si256();
	int result[8];

	for (int i = 0; i < 1000; i++) {
		edge[-3] = 1, edge[-2] = 2, edge[-1] = 3;
		/* A lane is on if it is negative. */
		sum = _mm256_add_epi32(sum, _mm256_maskload_epi32(edge - 3, lanes));
		sum = _mm256_add_epi32(sum,
				       _mm256_mask_i32gather_epi32(lanes, edge, lanes, lanes, 4));
	}
	CHECK(faults == 0);
	sum = _mm256_add_epi32(sum, _mm256_i32gather_epi32(edge, lanes, 4));
	_mm256_storeu_si256((__m256i *)result, sum);
	for (int i = 0; i < 8; i++)
		CHECK(result[i] == (i < 3 ? 2001 * (i + 1) : 1000 * (i - 3)));
	CHECK(faults == 1);
}

int main(void)
{
	if (!__builtin_cpu_supports("avx2"))
		skip("the CPU has no AVX2");
	edge = (int *)map_edge();
	handle(SIGSEGV, open_page, 0);
	gather();
	return 0;
}
