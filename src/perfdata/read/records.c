/* The stream of records. The file is read, not mapped: it may shrink, and it need not stay in. */
#include "perfdata/read/records.h"

#include <stdlib.h>
#include <sys/param.h>
#include <zstd.h>

#include "base/memory.h"

#define WINDOW_BYTES (256 << 10) /* four of the longest record, and small enough for an L2 */

struct window {
	size_t start, end; /* of what has not been taken */
	uint8_t bytes[WINDOW_BYTES];
};

struct records {
	struct source *source;
	struct perfdata_section data;
	uint64_t unread;   /* the offset of what follows @file */
	uint64_t position; /* of the last record from @file */
	ZSTD_DCtx *zstd;   /* one stream runs through all compressed records */
	ZSTD_inBuffer packed;
	bool unpacking; /* @packed or @zstd may hold more */
	struct window file, unpacked;
	uint64_t aligned[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct records *records_new(struct source *source, struct perfdata_section data)
{
	struct records *records = memory_new(1, sizeof(*records));

	records->source = source;
	records->data = data;
	records->zstd = ZSTD_createDCtx();
	records_rewind(records);
	return records;
}

void records_free(struct records *records)
{
	if (records)
		ZSTD_freeDCtx(records->zstd);
	free(records);
}

void records_rewind(struct records *records)
{
	records->unread = records->data.offset;
	records->unpacking = false;
	records->file.start = records->file.end = 0;
	records->unpacked.start = records->unpacked.end = 0;
	ZSTD_DCtx_reset(records->zstd, ZSTD_reset_session_only);
}

static size_t held(const struct window *window)
{
	return window->end - window->start;
}

static void make_room(struct window *window)
{
	memmove(window->bytes, window->bytes + window->start, held(window));
	window->end = held(window);
	window->start = 0;
}

static bool holds_record(const struct window *window)
{
	struct perf_event_header header;

	if (held(window) < sizeof(header))
		return false;
	memcpy(&header, window->bytes + window->start, sizeof(header));
	return header.size <= held(window);
}

static bool fault(struct records *records, const char *what)
{
	return source_fault(records->source, records->position, what);
}

static const struct perf_event_header *take_record(struct records *records, struct window *window)
{
	const void *start = window->bytes + window->start;
	struct perf_event_header header;

	memcpy(&header, start, sizeof(header));
	if (header.size < sizeof(header)) {
		fault(records, "a record is shorter than its own header");
		return NULL;
	}
	if (!header.type || header.type > UINT16_MAX) {
		fault(records, "what follows is not a record");
		return NULL;
	}
	window->start += header.size;
	/* Some of perf's own records have sizes that are no multiple of 8. */
	return (uintptr_t)start % sizeof(uint64_t) ? memcpy(records->aligned, start, header.size)
						   : start;
}

static uint64_t bytes_unread(const struct records *records)
{
	return records->data.offset + records->data.size - records->unread;
}

static const struct perf_event_header *next_in_file(struct records *records)
{
	struct window *file = &records->file;

	records->position = records->unread - held(file);
	if (!holds_record(file)) {
		size_t size = MIN(WINDOW_BYTES - held(file), bytes_unread(records));

		make_room(file);
		if (!source_read(records->source, records->unread, file->bytes + file->end, size))
			return NULL;
		records->unread += size;
		file->end += size;
		if (records->source->progress)
			records->source->progress(records->source->watcher,
						  records->unread - records->data.offset,
						  records->data.size);
	}
	if (holds_record(file))
		return take_record(records, file);
	if (held(file) || held(&records->unpacked))
		fault(records, "the data ends in the middle of a record");
	return NULL;
}

/* Passes over bytes that follow a record but do not count in its size. */
static bool skip_payload(struct records *records, uint64_t size)
{
	size_t here = MIN(size, held(&records->file));

	if (size - here > bytes_unread(records))
		return fault(records, "the data ends in the middle of a trace");
	records->file.start += here;
	records->unread += size - here;
	return true;
}

static bool start_unpacking(struct records *records, struct cursor *body, uint64_t size)
{
	records->packed = (ZSTD_inBuffer){ .src = cursor_take(body, size, 1), .size = size };
	records->unpacking = true;
	return !body->overrun || fault(records, "compressed bytes overrun their record");
}

static bool unpack(struct records *records)
{
	struct window *window = &records->unpacked;
	ZSTD_outBuffer out;

	make_room(window);
	out = (ZSTD_outBuffer){ .dst = window->bytes, .size = WINDOW_BYTES, .pos = window->end };
	if (ZSTD_isError(ZSTD_decompressStream(records->zstd, &out, &records->packed)))
		return fault(records, "a compressed record cannot be unpacked");
	window->end = out.pos;
	records->unpacking = records->packed.pos < records->packed.size || out.pos == out.size;
	return true;
}

/* Deals with a record that shapes the stream. Returns false at a fault. */
static bool follow(struct records *records, const struct perf_event_header *record)
{
	struct cursor body = cursor_of_record(record);

	switch (record->type) {
	case PERFDATA_RECORD_TRACING_DATA:
		return skip_payload(records, cursor_u32(&body));
	case PERFDATA_RECORD_AUXTRACE:
		return skip_payload(records, cursor_u64(&body));
	case PERFDATA_RECORD_COMPRESSED:
		return start_unpacking(records, &body, body.left);
	case PERFDATA_RECORD_COMPRESSED2:
		return start_unpacking(records, &body, cursor_u64(&body));
	default:
		return true;
	}
}

const struct perf_event_header *records_next(struct records *records, uint64_t *position)
{
	const struct perf_event_header *record;

	while (records->unpacking && !holds_record(&records->unpacked))
		if (!unpack(records))
			return NULL;
	if (holds_record(&records->unpacked)) {
		record = take_record(records, &records->unpacked);
	} else {
		record = next_in_file(records);
		if (record && !follow(records, record))
			return NULL;
	}
	*position = records->position;
	return record;
}
