/*
 * A mark is written as a header and the bytes of its state that differ from the mark before, which
 * is seldom more than one. Ranges with equal marks, as all stubs have, share one copy of them.
 */
#include "engine/translate/marks.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/order.h"

/* Only the first mark of a range has a distance of 0, so it also ends the marks before it. */
struct mark_header {
	uint16_t distance:10;
	uint16_t changed:6; /* a bit for each byte of the state */
};

_Static_assert(sizeof(struct recovery_state) == 6, "each byte needs a bit in the header");

static struct mark_header header_at(const struct area *area, size_t at)
{
	struct mark_header header = { 0 };

	if (at < area->marks.count)
		memcpy(&header, area->marks.items + at, sizeof(header));
	return header;
}

static void share_marks(struct area *area, struct code_range *range)
{
	const uint8_t *marks = area->marks.items + range->first_mark;
	size_t size = area->marks.count - range->first_mark;
	uint32_t hash = hash_words(marks, roundup(size, sizeof(uint64_t)));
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

void marks_add(struct area *area, struct recovery_state state)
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
	memset(end, 0, sizeof(uint64_t)); /* share_marks() hashes whole words */
	area->marks.count += end - start;
	area->last_marked = area->next;
	area->last_state = bytes;
}

struct mark marks_find(const struct area *area, uint32_t code)
{
	const struct code_range *ranges = area->ranges.items;
	const struct code_range *range =
		&ranges[PARTITION_POINT(i, area->ranges.count - 1, ranges[i + 1].code <= code)];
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
