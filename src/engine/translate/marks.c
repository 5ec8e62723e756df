/*
 * A mark is written as a header and the bytes of its state that differ from the mark before, which
 * is seldom more than one. Ranges with equal marks, as all stubs have, share one copy of them.
 */
#include "engine/translate/marks.h"

#include <assert.h>
#include <string.h>

/* Only the first mark of a range has a distance of 0, so it also ends the marks before it. */
struct mark_header {
	uint16_t distance:10;
	uint16_t changed:6; /* a bit for each byte of the state */
};

_Static_assert(sizeof(struct state) == 6, "each byte needs a bit in the header");

static struct mark_header header_at(const struct area *area, size_t at)
{
	struct mark_header header = { 0 };

	if (at < area->marks.count)
		memcpy(&header, area->marks.items + at, sizeof(header));
	return header;
}

static uint32_t hash_of(const uint8_t *bytes, size_t size)
{
	const uint64_t spread = 0x9e3779b97f4a7c15;
	uint64_t hash = 0, word;
	size_t at = 0;

	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * spread;
	}
	/* marks_add() leaves room for this load. */
	memcpy(&word, bytes + at, sizeof(word));
	word &= (1ULL << 8 * (size - at)) - 1;
	return (hash ^ hash >> 32 ^ word) * spread >> 32;
}

static void share_marks(struct area *area, struct code_range *range)
{
	const uint8_t *marks = area->marks.items + range->first_mark;
	size_t size = area->marks.count - range->first_mark;
	uint32_t hash = hash_of(marks, size);
	struct recent_marks *recent = &area->recent_marks[hash >> (32 - RECENT_MARKS_BITS)];

	/* The hash spares us from reading old marks, which are seldom in the CPU's cache. */
	if (recent->hash != hash || recent->first + size > range->first_mark ||
	    memcmp(area->marks.items + recent->first, marks, size) != 0 ||
	    header_at(area, recent->first + size).distance) {
		*recent = (struct recent_marks){ hash, range->first_mark };
		return;
	}
	area->marks.count = range->first_mark;
	range->first_mark = recent->first;
}

void marks_open_range(struct area *area, uint32_t fragment)
{
	if (area->marks.count)
		share_marks(area, &area->ranges.items[area->ranges.count - 1]);
	VECTOR_PUSH(&area->ranges, (struct code_range){ area->next, fragment, area->marks.count });
	area->last_marked = area->next;
	area->last_state = 0;
}

void marks_add(struct area *area, struct state state)
{
	size_t room =
		area->marks.count + sizeof(struct mark_header) + sizeof(state) + sizeof(uint64_t);
	unsigned distance = area->next - area->last_marked, changed = 0;
	uint64_t bytes = 0, differences;
	uint8_t *start, *end;

	assert(distance <= MAX_MARK_DISTANCE);
	if (room > area->marks.capacity)
		area->marks.items =
			memory_reserve(area->marks.items, &area->marks.capacity, room, 1);
	memcpy(&bytes, &state, sizeof(state));
	differences = bytes ^ area->last_state;
	start = area->marks.items + area->marks.count;
	for (end = start + sizeof(struct mark_header); differences; end++) {
		unsigned byte = __builtin_ctzll(differences) / 8;

		*end = bytes >> 8 * byte;
		changed |= 1U << byte;
		differences &= ~(0xffULL << 8 * byte);
	}
	memcpy(start, &(struct mark_header){ distance, changed }, sizeof(struct mark_header));
	area->marks.count += end - start;
	area->last_marked = area->next;
	area->last_state = bytes;
}

static const struct code_range *find_range(const struct area *area, uint32_t code)
{
	size_t low = 0;

	for (size_t high = area->ranges.count; high - low > 1;) {
		size_t middle = (low + high) / 2;

		if (area->ranges.items[middle].code <= code)
			low = middle;
		else
			high = middle;
	}
	return &area->ranges.items[low];
}

struct mark marks_find(const struct area *area, uint32_t code)
{
	const struct code_range *range = find_range(area, code);
	struct mark mark = { .code = range->code, .fragment = range->fragment };
	size_t at = range->first_mark;
	struct mark_header header = header_at(area, at);

	do {
		mark.code += header.distance;
		at += sizeof(header);
		for (unsigned set = header.changed; set; set &= set - 1)
			((uint8_t *)&mark.state)[__builtin_ctz(set)] = area->marks.items[at++];
		header = header_at(area, at);
	} while (header.distance && mark.code + header.distance <= code);
	return mark;
}
