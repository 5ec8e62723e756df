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
	/* In L2. A line that is neither modified nor shared is exclusive. */
	NOTE_MODIFIED = 1 << 11,
	NOTE_SHARED = 1 << 12,
	NOTE_IN_L1 = 1 << 13,
	NOTE_PREFETCHED = 1 << 14, /* and not yet asked for */
};

enum vectors {
	VECTORS_SSE2,
	VECTORS_AVX2,
	VECTORS_AVX512,
};

struct lookup {
	uint32_t slot; /* after a miss, an empty one of the key's set or else its oldest */
	bool hit;
};

struct cache {
	struct lookup (*search)(const struct cache *cache, uint64_t key);
	/* By slot. Zeros are an empty one, so pages that no key needs are never touched. */
	uint32_t *tags;
	uint32_t *ages; /* the owner's clock at the last use */
	uint16_t *notes;
	uint32_t *padding; /* by way: the greatest age for one that does not exist, else 0 */
	uint32_t nr_sets, ways;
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

static inline uint32_t cache_set_of(const struct cache *cache, uint64_t key)
{
	uint32_t mask = cache->nr_sets - 1;

	return cache->nr_sets & mask ? (uint32_t)key % cache->nr_sets : key & mask;
}

static inline struct lookup cache_search(const struct cache *cache, uint64_t key)
{
	return cache->search(cache, key);
}

static inline uint64_t cache_key(const struct cache *cache, uint32_t slot)
{
	return (uint64_t)(cache->notes[slot] & NOTE_KEY_MASK) << 32 | cache->tags[slot];
}

static inline void cache_fill(struct cache *cache, uint32_t slot, uint64_t key, unsigned notes)
{
	cache->tags[slot] = key;
	cache->notes[slot] = key >> 32 | NOTE_VALID | notes;
}

static inline void cache_empty(struct cache *cache, uint32_t slot)
{
	cache->notes[slot] = 0;
	cache->ages[slot] = 0;
}

/* Makes @key the newest of its set, and returns whether it was there. */
static inline bool cache_use(struct cache *cache, uint64_t key, uint32_t now)
{
	struct lookup found = cache_search(cache, key);

	if (!found.hit)
		cache_fill(cache, found.slot, key, 0);
	cache->ages[found.slot] = now;
	return found.hit;
}

#endif
