/* Numbers are written straight into the buffer. */
#include "cli/script/sink.h"

#include <emmintrin.h>
#include <stdio.h>
#include <sys/param.h>

void sink_flush(struct sink *sink)
{
	fwrite(sink->bytes, 1, sink->used, stdout);
	sink->used = 0;
}

void sink_long_bytes(struct sink *sink, const char *bytes, size_t count)
{
	sink_flush(sink);
	fwrite(bytes, 1, count, stdout);
}

/* Returns where @count characters go: at most SINK_SLACK, with @fill in all of those already. */
static char *take_room(struct sink *sink, size_t count, char fill)
{
	char *start;

	if (sink->used + count > SINK_BYTES)
		sink_flush(sink);
	start = memset(sink->bytes + sink->used, fill, SINK_SLACK);
	sink->used += count;
	return start;
}

void sink_spaces(struct sink *sink, ptrdiff_t count)
{
	for (; count > 0; count -= SINK_SLACK)
		take_room(sink, MIN(count, SINK_SLACK), ' ');
}

int sink_decimal(struct sink *sink, uint64_t number, int width, char fill)
{
	int digits = 1;
	char *end;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		digits++;
	width = MAX(width, digits);
	end = take_room(sink, width, fill) + width;
	for (int i = 0; i < digits; i++, number /= 10)
		*--end = '0' + number % 10;
	return digits;
}

/* All 16 digits are made at once, with the zeros that are not wanted shifted to the end. */
void sink_hex(struct sink *sink, uint64_t number, int width)
{
	const int digits = 16 - __builtin_clzll(number | 1) / 4, padding = MAX(width - digits, 0);
	const __m128i bytes = _mm_cvtsi64_si128(__builtin_bswap64(number << (64 - 4 * digits)));
	const __m128i nibbles = _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi64(bytes, 4), bytes),
					      _mm_set1_epi8(0xf));
	const __m128i to_letters = _mm_and_si128(_mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9)),
						 _mm_set1_epi8('a' - '0' - 10));

	_mm_storeu_si128((void *)(take_room(sink, padding + digits, ' ') + padding),
			 _mm_add_epi8(_mm_add_epi8(nibbles, _mm_set1_epi8('0')), to_letters));
}
