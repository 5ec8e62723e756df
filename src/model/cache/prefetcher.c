/*
 * The L2 prefetcher. It follows one stream in each recent page, and hands it on to the next page.
 * A line arrives at once, so it need not run far ahead.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "model/cache/internal.h"

/* Up to this many lines, steps need only agree in their direction. */
#define DENSE_STEP MAX_PREFETCHES

static struct prefetch_stream *stream_of(struct hierarchy *core, uint64_t line)
{
	return &core->streams[hash_64(line >> LINE_TO_PAGE, STREAM_BITS)];
}

/* Returns 1 if the line is still to be asked for. */
static inline size_t run_ahead(struct hierarchy *core, struct prefetch_stream *stream,
			       int64_t distance, uint64_t *wanted)
{
	uint64_t line = (stream->line + distance) & TRACE_ADDRESS_MASK >> CACHE_LINE_SHIFT;
	bool is_new = line != stream->ahead;

	*wanted = stream->ahead = line;
	if ((line ^ stream->line) >= LINES_PER_PAGE)
		*stream_of(core, line) = *stream;
	return is_new;
}

size_t prefetcher_follow(struct hierarchy *core, uint64_t line, uint64_t wanted[MAX_PREFETCHES])
{
	struct prefetch_stream *stream = stream_of(core, line);
	int64_t before = stream->step, step = (int64_t)(line - stream->line);
	size_t count = 0;

	stream->line = line;
	stream->step = step;
	if (llabs(step) <= DENSE_STEP && llabs(before) <= DENSE_STEP && step * before > 0) {
#pragma GCC unroll 2
		for (int64_t ahead = 1; ahead <= DENSE_STEP; ahead++)
			count += run_ahead(core, stream, step > 0 ? ahead : -ahead, wanted + count);
	} else if (step == before && step && llabs(step) < LINES_PER_PAGE) {
		count = run_ahead(core, stream, step, wanted);
	}
	return count;
}
