/* Searches a set a row at a time, with the widest vectors that the host has. */
#include "model/memory/cache.h"

#include <assert.h>
#include <immintrin.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define INLINE static inline __attribute__((always_inline))
#define AVX2   __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f")))

#define SWAP_PAIRS _MM_SHUFFLE(1, 0, 3, 2)
#define SWAP_LANES _MM_SHUFFLE(2, 3, 0, 1)

/*
 * Each width has two operations on a row. equal() gives a bit for each tag that is @value, and
 * oldest() one for each age that is the least, once @padding has been laid over them.
 */

INLINE unsigned equal_sse2(const uint32_t *row, uint32_t value)
{
	const __m128i *parts = (const __m128i *)row, wanted = _mm_set1_epi32((int)value);

	return _mm_movemask_epi8(
		_mm_packs_epi16(_mm_packs_epi32(_mm_cmpeq_epi32(parts[0], wanted),
						_mm_cmpeq_epi32(parts[1], wanted)),
				_mm_packs_epi32(_mm_cmpeq_epi32(parts[2], wanted),
						_mm_cmpeq_epi32(parts[3], wanted))));
}

INLINE __m128i min_sse2(__m128i a, __m128i b)
{
	return a ^ ((a ^ b) & _mm_cmpgt_epi32(a, b));
}

INLINE unsigned oldest_sse2(const uint32_t *row, const uint32_t *padding)
{
	const __m128i *ages = (const __m128i *)row, *over = (const __m128i *)padding;
	__m128i least = min_sse2(min_sse2(ages[0] | over[0], ages[1] | over[1]),
				 min_sse2(ages[2] | over[2], ages[3] | over[3]));

	least = min_sse2(least, _mm_shuffle_epi32(least, SWAP_PAIRS));
	return equal_sse2(row,
			  _mm_cvtsi128_si32(min_sse2(least, _mm_shuffle_epi32(least, SWAP_LANES))));
}

INLINE AVX2 unsigned equal_avx2(const uint32_t *row, uint32_t value)
{
	const __m256i *parts = (const __m256i *)row, wanted = _mm256_set1_epi32((int)value);

	return _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(parts[0], wanted)) |
	       _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(parts[1], wanted)) << 8;
}

INLINE AVX2 unsigned oldest_avx2(const uint32_t *row, const uint32_t *padding)
{
	const __m256i *ages = (const __m256i *)row, *over = (const __m256i *)padding;
	__m256i least = _mm256_min_epi32(ages[0] | over[0], ages[1] | over[1]);

	least = _mm256_min_epi32(least, _mm256_permute2x128_si256(least, least, 1));
	least = _mm256_min_epi32(least, _mm256_shuffle_epi32(least, SWAP_PAIRS));
	least = _mm256_min_epi32(least, _mm256_shuffle_epi32(least, SWAP_LANES));
	return _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(ages[0], least)) |
	       _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(ages[1], least)) << 8;
}

INLINE AVX512 unsigned equal_avx512(const uint32_t *row, uint32_t value)
{
	return _mm512_cmpeq_epi32_mask(_mm512_load_si512(row), _mm512_set1_epi32((int)value));
}

INLINE AVX512 unsigned oldest_avx512(const uint32_t *row, const uint32_t *padding)
{
	__m512i ages = _mm512_load_si512(row) | _mm512_load_si512(padding);
	__m512i least = _mm512_min_epi32(ages, _mm512_shuffle_i32x4(ages, ages, SWAP_PAIRS));

	least = _mm512_min_epi32(least, _mm512_shuffle_i32x4(least, least, SWAP_LANES));
	least = _mm512_min_epi32(least, _mm512_shuffle_epi32(least, SWAP_PAIRS));
	least = _mm512_min_epi32(least, _mm512_shuffle_epi32(least, SWAP_LANES));
	return _mm512_cmpeq_epi32_mask(ages, least);
}

struct row_operations {
	unsigned (*equal)(const uint32_t *row, uint32_t value);
	unsigned (*oldest)(const uint32_t *row, const uint32_t *padding);
};

/* For the rare set in which a tag matches and its key does not. */
static __attribute__((cold, noinline)) struct lookup search_by_way(const struct cache *cache,
								   uint64_t key, uint32_t first)
{
	uint32_t oldest = first;

	for (uint32_t slot = first; slot < first + cache->ways; slot++) {
		if (cache->tags[slot] == (uint32_t)key && cache_confirms(cache, slot, key))
			return (struct lookup){ slot, true };
		oldest = cache->ages[slot] < cache->ages[oldest] ? slot : oldest;
	}
	return (struct lookup){ oldest, false };
}

/* Padding comes last in a row, so the first way of the least age is one that exists. */
INLINE struct lookup search_row(const struct cache *cache, uint64_t key, uint32_t first,
				uint32_t way, struct row_operations with)
{
	size_t row = (size_t)first + way;
	unsigned matches = with.equal(cache->tags + row, key);
	unsigned oldest = with.oldest(cache->ages + row, cache->padding + way);

	if (__builtin_expect(
		    !!matches > cache_confirms(cache,
					       row + __builtin_ctz(matches | 1 << (CACHE_ROW - 1)),
					       key),
		    0))
		return search_by_way(cache, key, first);
	return (struct lookup){ row + __builtin_ctz(matches | oldest << CACHE_ROW) % CACHE_ROW,
				!!matches };
}

INLINE struct lookup search_rows(const struct cache *cache, uint64_t key, uint32_t first,
				 struct row_operations with)
{
	struct lookup best = search_row(cache, key, first, 0, with);

	for (uint32_t way = CACHE_ROW; way < cache->stride; way += CACHE_ROW) {
		struct lookup next = search_row(cache, key, first, way, with);
		bool is_better =
			next.hit | (!best.hit & (cache->ages[next.slot] < cache->ages[best.slot]));

		best.slot += (next.slot - best.slot) * is_better;
		best.hit |= next.hit;
	}
	return best;
}

#define SEARCHES(width, TARGET)                                                                  \
	static TARGET struct lookup search_row_##width(const struct cache *cache, uint64_t key,  \
						       uint32_t first)                           \
	{                                                                                        \
		return search_row(cache, key, first, 0,                                          \
				  (struct row_operations){ equal_##width, oldest_##width });     \
	}                                                                                        \
	static TARGET struct lookup search_rows_##width(const struct cache *cache, uint64_t key, \
							uint32_t first)                          \
	{                                                                                        \
		return search_rows(cache, key, first,                                            \
				   (struct row_operations){ equal_##width, oldest_##width });    \
	}

SEARCHES(sse2, )
SEARCHES(avx2, AVX2)
SEARCHES(avx512, AVX512)

enum vectors vectors_widest(void)
{
	if (__builtin_cpu_supports("avx512f"))
		return VECTORS_AVX512;
	return __builtin_cpu_supports("avx2") ? VECTORS_AVX2 : VECTORS_SSE2;
}

void *lazy_new(size_t size)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert(start != MAP_FAILED && "out of memory");
	return start;
}

void lazy_free(void *start, size_t size)
{
	munmap(start, size);
}

static size_t room_for(const struct cache *cache)
{
	return cache->stride * sizeof(*cache->padding) +
	       ((size_t)cache->nr_slots + CACHE_ROW) *
		       (sizeof(*cache->tags) + sizeof(*cache->ages) + sizeof(*cache->notes));
}

void cache_init(struct cache *cache, struct part_geometry geometry, enum vectors vectors)
{
	static struct lookup (*const searches[][2])(const struct cache *, uint64_t, uint32_t) = {
		[VECTORS_SSE2] = { search_row_sse2, search_rows_sse2 },
		[VECTORS_AVX2] = { search_row_avx2, search_rows_avx2 },
		[VECTORS_AVX512] = { search_row_avx512, search_rows_avx512 },
	};

	cache->search = searches[vectors][geometry.ways > CACHE_ROW];
	cache->ways = geometry.ways;
	cache->nr_sets = geometry.entries / geometry.ways;
	cache->set_mask = cache->nr_sets & (cache->nr_sets - 1) ? 0 : cache->nr_sets - 1;
	cache->stride = roundup(cache->ways, CACHE_ROW);
	cache->nr_slots = cache->nr_sets * cache->stride;
	cache->padding = lazy_new(room_for(cache));
	cache->tags = cache->padding + cache->stride;
	cache->ages = cache->tags + cache->nr_slots + CACHE_ROW;
	cache->notes = (uint16_t *)(cache->ages + cache->nr_slots + CACHE_ROW);
	for (uint32_t way = cache->ways; way < cache->stride; way++)
		cache->padding[way] = INT32_MAX;
}

void cache_release(struct cache *cache)
{
	lazy_free(cache->padding, room_for(cache));
}

static void rank(uint32_t *ages, uint32_t ways)
{
	uint32_t old[CACHE_MAX_WAYS];

	memcpy(old, ages, ways * sizeof(*ages));
	for (uint32_t way = 0; way < ways; way++) {
		if (!old[way])
			continue;
		ages[way] = 0;
		for (uint32_t other = 0; other < ways; other++)
			ages[way] += old[other] <= old[way];
	}
}

void cache_rejuvenate(struct cache *cache)
{
	for (uint32_t first = 0; first < cache->nr_slots; first += cache->stride)
		rank(cache->ages + first, cache->ways);
}
