/* Reading from bytes that cannot be trusted. A read past the end gives zeros and leaves a mark. */
#ifndef SKIDLESS_PERFDATA_READ_CURSOR_H
#define SKIDLESS_PERFDATA_READ_CURSOR_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *next;
	size_t left;
	bool overrun;
};

/* Never less than the header, though the file may have changed since the size was checked. */
static inline size_t size_of_record(const struct perf_event_header *record)
{
	const size_t size = *(const volatile uint16_t *)&record->size;

	return size < sizeof(*record) ? sizeof(*record) : size;
}

/* What follows a record's header. */
static inline struct cursor cursor_of_record(const struct perf_event_header *record)
{
	return (struct cursor){ .next = (const uint8_t *)(record + 1),
				.left = size_of_record(record) - sizeof(*record) };
}

/* Passes over @count items and returns where they are, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t count, size_t size)
{
	const uint8_t *start = cursor->next;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->next += bytes;
	cursor->left -= bytes;
	return start;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_take(cursor, 1, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* Passes over @size bytes and returns the string at their start, or "" if it does not end. */
static inline const char *cursor_text(struct cursor *cursor, size_t size)
{
	const char *text = cursor_take(cursor, size, 1);

	if (text && memchr(text, '\0', size))
		return text;
	cursor->overrun |= size != 0;
	return "";
}

#endif
