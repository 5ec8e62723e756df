/*
 * A direct-mapped cache of shapes.
 *
 * Zydis would take half the time of translating, yet a few thousand shapes cover most programs. No
 * head is the start of another, so the first that is found is the instruction's.
 */
#include <string.h>

#include "base/hash.h"
#include "engine/translate/decode.h"

#define SHAPE_BITS 14
#define MAX_HEAD   7

struct known_shape {
	uint64_t key; /* its head, and a 1 bit above that */
	struct shape shape;
};

static struct known_shape known[1 << SHAPE_BITS];

static uint64_t key_of(uint64_t start, unsigned head)
{
	uint64_t end = 1ULL << 8 * head;

	return (start & (end - 1)) | end;
}

static struct known_shape *place_of(uint64_t key)
{
	return &known[hash_64(key, SHAPE_BITS)];
}

static const struct shape *recall(uint64_t start)
{
	for (unsigned head = 1; head <= MAX_HEAD; head++) {
		uint64_t key = key_of(start, head);

		if (place_of(key)->key == key)
			return &place_of(key)->shape;
	}
	return NULL;
}

static void remember(uint64_t start, const struct shape *shape)
{
	uint64_t key;

	if (!shape->head || shape->head > MAX_HEAD)
		return;
	key = key_of(start, shape->head);
	*place_of(key) = (struct known_shape){ key, *shape };
}

void decode(const uint8_t *bytes, size_t size, struct insn *insn)
{
	uint8_t padded[sizeof(uint64_t)] = { 0 };
	const struct shape *found;
	struct shape shape;
	uint64_t start;

	memcpy(&start, size < sizeof(start) ? memcpy(padded, bytes, size) : bytes, sizeof(start));
	found = recall(start);
	if (!found || found->insn.length > size) {
		decode_shape(bytes, size, &shape);
		remember(start, &shape);
		found = &shape;
	}
	*insn = shape_fill(found, bytes);
}
