/* Adds up the instructions of a few hundred paths by kind, a path at a time. */
#ifndef SKIDLESS_TRACE_SUM_H
#define SKIDLESS_TRACE_SUM_H

#include <emmintrin.h>

#include "trace/trace.h"

#define PATH_SUM_CAPACITY (UINT16_MAX / TRACE_MAX_PATH)

/* 16 bits for each kind. Zero is empty. */
struct path_sum {
	__m128i low, high;
};

static inline void path_sum_add(struct path_sum *sum, const struct trace_path *path)
{
	__m128i bytes = _mm_loadu_si128((const __m128i *)path->counts);

	sum->low = _mm_add_epi16(sum->low, _mm_unpacklo_epi8(bytes, _mm_setzero_si128()));
	sum->high = _mm_add_epi16(sum->high, _mm_unpackhi_epi8(bytes, _mm_setzero_si128()));
}

/* Adds it to @counts. */
static inline void path_sum_pay(struct path_sum sum, struct trace_counts *counts)
{
	uint16_t sums[16];

	_mm_storeu_si128((__m128i *)sums, sum.low);
	_mm_storeu_si128((__m128i *)sums + 1, sum.high);
	for (unsigned kind = 0; kind < TRACE_NR_KINDS; kind++)
		counts->of[kind] += sums[kind];
}

#endif
