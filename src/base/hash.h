/* Fibonacci hashing, for every table and direct-mapped cache. Freestanding. */
#ifndef SKIDLESS_BASE_HASH_H
#define SKIDLESS_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* 2^64 divided by the golden ratio. The model's predictions, and so its results, depend on it. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15

/* A number of @bits bits, from 1 to 64. */
static inline uint64_t hash_64(uint64_t value, unsigned bits)
{
	return value * HASH_MULTIPLIER >> (64 - bits);
}

/* Hashes @size bytes, a multiple of 8. Any bits of the result will do as an index. */
static inline uint64_t hash_words(const void *data, size_t size)
{
	uint64_t hash = 0, word;

	for (size_t i = 0; i < size; i += sizeof(word)) {
		__uint128_t product;

		__builtin_memcpy(&word, (const char *)data + i, sizeof(word));
		product = (__uint128_t)(hash ^ word) * HASH_MULTIPLIER;
		hash = product ^ product >> 64;
	}
	return hash;
}

#endif
