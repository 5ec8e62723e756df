/* Numbers are written straight into the buffer. */
#include "cli/script/sink.h"

#include <emmintrin.h>
#include <stdio.h>
#include <sys/param.h>

#define MAX_DIGITS 20
#define TENS(d)	   d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"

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

static int count_digits(uint64_t number)
{
	int digits = 1;

	for (uint64_t power = 10; digits < MAX_DIGITS && number >= power; power *= 10)
		digits++;
	return digits;
}

/* Each division waits for the one before, so one gives two digits. */
int sink_decimal(struct sink *sink, uint64_t number, int width, char fill)
{
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
		TENS("6") TENS("7") TENS("8") TENS("9");
	const int digits = count_digits(number);
	char *end;

	width = MAX(width, digits);
	end = take_room(sink, width, fill) + width;
	for (; number >= 100; number /= 100)
		memcpy(end -= 2, pairs + 2 * (number % 100), 2);
	if (number >= 10)
		memcpy(end - 2, pairs + 2 * number, 2);
	else
		end[-1] = '0' + number;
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
