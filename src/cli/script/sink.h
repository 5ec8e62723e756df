/* Standard output without printf(), which would take most of script's time. */
#ifndef SKIDLESS_CLI_SCRIPT_SINK_H
#define SKIDLESS_CLI_SCRIPT_SINK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SINK_BYTES (64 << 10)
#define SINK_SLACK 32 /* for one number, written whole at the end */

/* Zero is empty. A failure to write shows in ferror(stdout). */
struct sink {
	size_t used;
	char bytes[SINK_BYTES + SINK_SLACK];
};

void sink_flush(struct sink *sink);
void sink_spaces(struct sink *sink, ptrdiff_t count);
/* These two put @fill or spaces in front, up to @width, 16 at most. The first counts its digits. */
int sink_decimal(struct sink *sink, uint64_t number, int width, char fill);
void sink_hex(struct sink *sink, uint64_t number, int width);
void sink_long_bytes(struct sink *sink, const char *bytes, size_t count);

static inline void sink_bytes(struct sink *sink, const char *bytes, size_t count)
{
	if (sink->used + count > SINK_BYTES) {
		sink_long_bytes(sink, bytes, count);
		return;
	}
	memcpy(sink->bytes + sink->used, bytes, count);
	sink->used += count;
}

static inline void sink_text(struct sink *sink, const char *text)
{
	sink_bytes(sink, text, strlen(text));
}

#endif
