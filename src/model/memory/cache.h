/* A set-associative array with LRU replacement. Its keys are numbers of lines or of pages. */
#ifndef SKIDLESS_MODEL_MEMORY_CACHE_H
#define SKIDLESS_MODEL_MEMORY_CACHE_H

#include <stddef.h>

#include "arch/memory.h"

#define CACHE_MAX_WAYS 256
#define CACHE_ROW      16 /* ways that are compared at once; a set is padded to whole rows */
/* Ages are compared as signed numbers. This leaves a batch's worth of room. */
#define CACHE_LAST_AGE (INT32_MAX - (1 << 24))

enum note {
	NOTE_KEY_MASK = 0x3ff, /* the bits of the key that its tag lacks */
	NOTE_VALID = 1 << 10,
	NOTE_MODIFIED = 1 << 11,
	NOTE_PREFETCHED = 1 << 12, /* and not yet asked for */
};

enum vectors {
	VECTORS_SSE2,
	VECTORS_AVX2,
	VECTORS_AVX512,
};

/* Two whole words, so that it is returned in two registers. */
struct lookup {
	size_t slot; /* after a miss, an empty one of the key's set or else its oldest */
	size_t hit;  /* 0 or 1 */
};

struct cache {
	struct lookup (*search)(const struct cache *cache, uint64_t key, uint32_t first);
	/* By slot. Zeros are an empty one, so pages that no key needs are never touched. */
	uint32_t *tags;
	uint32_t *ages; /* the owner's clock at the last use */
	uint16_t *notes;
	uint32_t *padding; /* by way: the greatest age for one that does not exist, else 0 */
	uint32_t nr_sets, ways;
	uint32_t set_mask; /* 0 unless it can stand in for a division */
	uint32_t stride;   /* slots from one set to the next */
	uint32_t nr_slots; /* one more follows them, whose age means nothing */
};

enum vectors vectors_widest(void);
/* Zeros that take no room until they are written. */
void *lazy_new(size_t size);
void lazy_free(void *start, size_t size);

void cache_init(struct cache *cache, struct part_geometry geometry, enum vectors vectors);
void cache_release(struct cache *cache);
/* Makes every age CACHE_MAX_WAYS at most, and keeps their order in each set. */
void cache_rejuvenate(struct cache *cache);

/* Of @key's set. */
static inline uint32_t cache_first_slot(const struct cache *cache, uint64_t key)
{
	return (cache->set_mask ? key & cache->set_mask : (uint32_t)key % cache->nr_sets) *
	       cache->stride;
}

static inline struct lookup cache_search(const struct cache *cache, uint64_t key)
{
	return cache->search(cache, key, cache_first_slot(cache, key));
}

/* Has the host fetch the first row of @key's set. GCC would drop a call, as having no effect. */
static inline __attribute__((always_inline)) void cache_expect(const struct cache *cache,
							       uint64_t key)
{
	uint32_t first = cache_first_slot(cache, key);

	__builtin_prefetch(cache->tags + first);
	__builtin_prefetch(cache->notes + first);
	__builtin_prefetch(cache->ages + first);
}

static inline uint64_t cache_key(const struct cache *cache, uint32_t slot)
{
	return (uint64_t)(cache->notes[slot] & NOTE_KEY_MASK) << 32 | cache->tags[slot];
}

/* Whether a slot that has @key's tag has that key. */
static inline bool cache_confirms(const struct cache *cache, uint32_t slot, uint64_t key)
{
	return (cache->notes[slot] & (NOTE_KEY_MASK | NOTE_VALID)) == (key >> 32 | NOTE_VALID);
}

static inline void cache_fill(struct cache *cache, uint32_t slot, uint64_t key, unsigned notes)
{
	cache->tags[slot] = key;
	cache->notes[slot] = key >> 32 | NOTE_VALID | notes;
}

static inline void cache_empty(struct cache *cache, uint32_t slot)
{
	cache->tags[slot] = 0;
	cache->notes[slot] = 0;
	cache->ages[slot] = 0;
}

/* Makes @key the newest of its set, and returns whether it was there. */
static inline bool cache_use(struct cache *cache, uint64_t key, uint32_t now)
{
	struct lookup found = cache_search(cache, key);

	cache_fill(cache, found.slot, key, 0);
	cache->ages[found.slot] = now;
	return found.hit;
}

#endif
