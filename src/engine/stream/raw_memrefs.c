/* The arithmetic that generated code leaves to the supervisor. */
#include "engine/stream/raw_memrefs.h"

#include <string.h>

#define MAX_GATHER 16 /* lanes */

static unsigned size_of(uint64_t access)
{
	return (access >> TRACE_TAG_SHIFT & TAG_SIZE_MASK) + 1;
}

static uint64_t moved(uint64_t access, uint64_t distance)
{
	return (access & ~TRACE_ADDRESS_MASK) | ((access + distance) & TRACE_ADDRESS_MASK);
}

/* Each of these writes accesses to @out and returns how many. @in follows the header. */

static unsigned cook_string(const uint64_t *in, uint64_t *out)
{
	const uint64_t range = (uint64_t)(TAG_CLASS_UNUSUAL | TAG_RANGE) << TRACE_TAG_SHIFT;
	uint64_t access = (in[0] & ~TRACE_NO_ACCESS) | range;
	int64_t travelled = (int64_t)(in[2] - in[1]);

	if (!travelled)
		return 0;
	out[0] = travelled > 0 ? access : moved(access, travelled + size_of(access));
	out[1] = travelled > 0 ? in[2] - in[1] : in[1] - in[2];
	return 2;
}

static unsigned cook_bit(const uint64_t *in, uint64_t *out)
{
	unsigned size = size_of(in[0]), spare = 64 - 8 * size;
	int64_t bit = (int64_t)(in[1] << spare % 64) >> spare % 64;

	out[0] = moved(in[0], bit >> 3 & -(int64_t)size);
	return 1;
}

static uint64_t low_bits(uint64_t bits, unsigned count)
{
	return count < 64 ? bits & ((1ULL << count) - 1) : bits;
}

/* A broadcast needs a lane of memory if any of its copies is on. */
static uint64_t needed_lanes(union raw_header header, uint64_t mask)
{
	for (unsigned half = header.mask_lanes / 2; half && half >= header.lanes; half /= 2)
		mask = low_bits(mask | mask >> half, half);
	return mask;
}

/* A bit for each lane that is on. */
static uint64_t active_lanes(union raw_header header, const uint64_t *mask, unsigned lane_size)
{
	const int8_t *bytes = (const int8_t *)mask;
	uint64_t set = 0;

	if (!header.mask_is_vector)
		return needed_lanes(header, low_bits(*mask, header.mask_lanes));
	for (unsigned i = 0; i < header.lanes && (i + 1) * lane_size <= VECTOR_MASK_WORDS * 8; i++)
		set |= (uint64_t)(bytes[(i + 1) * lane_size - 1] < 0) << i;
	return set;
}

static int64_t index_at(const uint64_t *indices, unsigned size, unsigned lane)
{
	return size == 8 ? (int64_t)indices[lane % INDEX_WORDS]
			 : (int32_t)(indices[lane / 2] >> 32 * (lane % 2));
}

static unsigned cook_lanes(union raw_header header, const uint64_t *in, uint64_t *out)
{
	const uint64_t *indices = in + 1 + (header.mask_is_vector ? VECTOR_MASK_WORDS : 1);
	unsigned size = size_of(in[0]), count = 0, first, lanes;
	uint64_t set = active_lanes(header, in + 1, size);

	if (header.index_size) {
		for (set &= (1U << MAX_GATHER) - 1; set; set &= set - 1)
			out[count++] = moved(
				in[0], index_at(indices, header.index_size, __builtin_ctzll(set)) *
					       header.scale);
		return count;
	}
	if (!set)
		return 0;
	/* One access, from the first lane that is on to the last. */
	first = header.is_packed ? 0 : __builtin_ctzll(set);
	lanes = header.is_packed ? __builtin_popcountll(set) : 64 - __builtin_clzll(set) - first;
	out[0] = moved(in[0], (uint64_t)first * size) +
		 ((uint64_t)((lanes - 1) * size) << TRACE_TAG_SHIFT);
	return 1;
}

/* A hooked function may call or jump to another. An exception can leave one unfinished. */
static void enter(struct open_hook *hook, unsigned function, const uint64_t *in)
{
	if (in[0] > hook->stack || !hook->stack)
		*hook = (struct open_hook){
			in[0], { .function = function, .arguments = { in[1], in[2], in[3] } }
		};
	else
		hook->call.inner_argument = in[1];
}

static bool leave(struct open_hook *hook, const uint64_t *in)
{
	bool is_own = in[0] == hook->stack;

	if (in[0] < hook->stack) {
		hook->call.inner_result = in[1];
		return false;
	}
	hook->call.result = in[1];
	hook->stack = 0;
	return is_own;
}

static void blank(uint64_t *memrefs, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		memrefs[i] = TRACE_NO_ACCESS;
}

static void cook_accesses(union raw_header header, uint64_t *memrefs)
{
	uint64_t in[32] = { 0 }, out[MAX_GATHER];
	unsigned count;

	memcpy(in, memrefs + 1, (header.size - 1) * sizeof(*in));
	if (header.form == RAW_LANES)
		count = cook_lanes(header, in, out);
	else
		count = header.form == RAW_BIT ? cook_bit(in, out) : cook_string(in, out);
	for (unsigned i = 0; i < header.size; i++)
		memrefs[i] = i < count ? out[i] : TRACE_NO_ACCESS;
}

struct path_news raw_memrefs_cook(uint64_t *memrefs, unsigned count, struct open_hook *hook)
{
	struct path_news news = { 0 };

	for (uint64_t *end = memrefs + count; memrefs < end;) {
		union raw_header header = { .word = *memrefs };

		if (!(header.tag & TAG_RAW) || !header.size || header.size > end - memrefs) {
			memrefs++;
			continue;
		}
		if (header.form == RAW_RETURN)
			news.returned = leave(hook, memrefs + 1);
		else if (header.form == RAW_ENTRY)
			enter(hook, header.which, memrefs + 1);
		else if (header.form == RAW_SYNC)
			news.sync = (struct sync){ header.which,
						   header.which & SYNC_SIGNALS ? KEY_SIGNAL
									       : memrefs[1],
						   memrefs[2] };
		if (header.form < RAW_ENTRY)
			cook_accesses(header, memrefs);
		else
			blank(memrefs, header.size);
		memrefs += header.size;
	}
	return news;
}
