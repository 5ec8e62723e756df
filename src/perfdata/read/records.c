/* The stream of records. Samples stay where they are, since few readers want all of each. */
#include "perfdata/read/records.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/memory.h"
#include "perfdata/read/mapped_input.h"

#define UNPACKED_BYTES (256 << 10) /* four of the longest record, and small enough for an L2 */
#define RECORDS_AHEAD  16	   /* enough to cover a trip to memory */
#define CACHE_LINE     64

struct records {
	struct record_source *source;
	VECTOR(struct perfdata_section) sections; /* one for each file */
	size_t section;
	uint64_t section_end;
	struct mapped_input *input;
	const uint8_t *bytes; /* the input's */
	uint64_t next_visit;
	uint64_t unread;   /* the offset of the next record in the file */
	uint64_t position; /* of the last one */
	ZSTD_DCtx *zstd;   /* one stream runs through all compressed records of a file */
	ZSTD_inBuffer packed;
	bool unpacking;	   /* @packed or @zstd may hold more */
	size_t start, end; /* of what has not been taken from @unpacked */
	uint8_t unpacked[UNPACKED_BYTES], packed_bytes[UINT16_MAX + 1];
	uint64_t copy[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static void add_part(struct records *records, const struct source_part *part)
{
	if (mapped_input_overlay(records->input, part->start, part->path, part->size))
		VECTOR_PUSH(&records->sections,
			    (struct perfdata_section){ part->start, part->size });
	else
		source_fault(records->source, part->start, strerror(errno));
}

struct records *records_new(struct record_source *source, struct perfdata_section data)
{
	struct mapped_input *input = mapped_input_open(source->fd, source_whole_size(source));
	struct records *records;

	if (!input)
		return NULL;
	records = memory_new(1, sizeof(*records));
	records->source = source;
	records->input = input;
	records->bytes = mapped_input_bytes(input);
	records->zstd = ZSTD_createDCtx();
	VECTOR_PUSH(&records->sections, data);
	for (size_t i = 0; i < source->parts.count; i++)
		add_part(records, &source->parts.items[i]);
	records_rewind(records);
	return records;
}

void records_free(struct records *records)
{
	if (!records)
		return;
	mapped_input_close(records->input);
	ZSTD_freeDCtx(records->zstd);
	free(records->sections.items);
	free(records);
}

static void enter_section(struct records *records, size_t index)
{
	const struct perfdata_section section = records->sections.items[index];

	records->section = index;
	records->section_end = section.offset + section.size;
	records->unread = section.offset;
	records->unpacking = false;
	records->start = records->end = 0;
	records->next_visit = 0;
	ZSTD_DCtx_reset(records->zstd, ZSTD_reset_session_only);
}

void records_rewind(struct records *records)
{
	enter_section(records, 0);
}

static size_t held(const struct records *records)
{
	return records->end - records->start;
}

static bool holds_record(const struct records *records)
{
	struct perf_event_header header;

	if (held(records) < sizeof(header))
		return false;
	memcpy(&header, records->unpacked + records->start, sizeof(header));
	return header.size <= held(records);
}

/* Past a new end, the rest of its page reads as zeros and raises no signal. */
static bool is_intact(struct records *records)
{
	struct record_source *source = records->source;
	struct stat status;

	if (!fstat(source->fd, &status) && (uint64_t)status.st_size < source->size)
		return source_fault(source, status.st_size, "it was cut short while it was read");
	return !mapped_input_has_failed(records->input) ||
	       source_fault(source, records->position, "a part of it cannot be read");
}

static bool fault(struct records *records, const char *what)
{
	return is_intact(records) && source_fault(records->source, records->position, what);
}

/* Checks the record at @start, where there are @room bytes, and gives its @size. */
static inline const struct perf_event_header *
take_record(struct records *records, const void *start, uint64_t room, size_t *size)
{
	struct perf_event_header header = { .size = sizeof(header) };

	if (room >= sizeof(header))
		memcpy(&header, start, sizeof(header));
	*size = header.size;
	if (room < header.size) {
		fault(records, "the data ends in the middle of a record");
		return NULL;
	}
	if (header.size < sizeof(header)) {
		fault(records, "a record is shorter than its own header");
		return NULL;
	}
	if (!header.type || header.type > UINT16_MAX) {
		fault(records, "what follows is not a record");
		return NULL;
	}
	/* Some of perf's own records have sizes that are no multiple of 8. */
	if (header.type == PERF_RECORD_SAMPLE && !((uintptr_t)start % sizeof(uint64_t)))
		return start;
	memcpy(records->copy, start, header.size);
	return memcpy(records->copy, &header, sizeof(header)); /* as it was checked */
}

static uint64_t bytes_unread(const struct records *records)
{
	return records->section_end - records->unread;
}

static void show_progress(const struct records *records)
{
	const struct perfdata_section *first = records->sections.items,
				      *last = first + records->sections.count - 1;

	if (records->source->progress)
		records->source->progress(records->source->watcher, records->unread - first->offset,
					  last->offset + last->size - first->offset);
}

static const struct perf_event_header *next_in_file(struct records *records)
{
	const struct perf_event_header *record;
	const uint8_t *start;
	size_t size;

	records->position = records->unread;
	if (!bytes_unread(records)) {
		show_progress(records);
		if (is_intact(records) && held(records))
			fault(records, "the data ends in the middle of a record");
		return NULL;
	}
	if (records->unread >= records->next_visit) {
		show_progress(records);
		records->next_visit = mapped_input_visit(records->input, records->unread);
	}
	start = records->bytes + records->unread;
	record = take_record(records, start, bytes_unread(records), &size);
	records->unread += record ? size : 0;
	/* Each header says where the next is, but most records are as long as the one before. */
	__builtin_prefetch(start + RECORDS_AHEAD * size, 0, 0);
	__builtin_prefetch(start + RECORDS_AHEAD * size + CACHE_LINE, 0, 0);
	return record;
}

static const struct perf_event_header *next_unpacked(struct records *records)
{
	size_t size;
	const struct perf_event_header *record =
		take_record(records, records->unpacked + records->start, held(records), &size);

	records->start += size;
	return record;
}

/* Passes over bytes that follow a record but do not count in its size. */
static bool skip_payload(struct records *records, uint64_t size)
{
	if (size > bytes_unread(records))
		return fault(records, "the data ends in the middle of a trace");
	records->unread += size;
	return true;
}

/* perf writes it after its record, and simpleperf once wrote it within. */
static bool skip_tracing_data(struct records *records, struct cursor *body)
{
	const uint32_t size = cursor_u32(body);

	return size <= body->left || skip_payload(records, size);
}

static bool start_unpacking(struct records *records, struct cursor *body, uint64_t size)
{
	const void *bytes = cursor_take(body, size, 1);

	if (body->overrun)
		return fault(records, "compressed bytes overrun their record");
	records->packed =
		(ZSTD_inBuffer){ .src = memcpy(records->packed_bytes, bytes, size), .size = size };
	records->unpacking = true;
	return true;
}

static bool unpack(struct records *records)
{
	ZSTD_outBuffer out = { records->unpacked, UNPACKED_BYTES, held(records) };

	memmove(records->unpacked, records->unpacked + records->start, held(records));
	records->start = 0;
	records->end = out.pos;
	if (ZSTD_isError(ZSTD_decompressStream(records->zstd, &out, &records->packed)))
		return fault(records, "a compressed record cannot be unpacked");
	records->end = out.pos;
	records->unpacking = records->packed.pos < records->packed.size || out.pos == out.size;
	return true;
}

/* Deals with a record that shapes the stream. Returns false at a fault. */
static bool follow(struct records *records, const struct perf_event_header *record)
{
	struct cursor body = cursor_of_record(record);

	switch (record->type) {
	case PERFDATA_RECORD_TRACING_DATA:
		return skip_tracing_data(records, &body);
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

static const struct perf_event_header *next_in_section(struct records *records)
{
	const struct perf_event_header *record;

	while (records->unpacking && !holds_record(records))
		if (!unpack(records))
			return NULL;
	if (holds_record(records)) {
		record = next_unpacked(records);
	} else {
		record = next_in_file(records);
		if (record == (const void *)records->copy && !follow(records, record))
			return NULL;
	}
	return record;
}

const struct perf_event_header *records_next(struct records *records, uint64_t *position)
{
	const struct perf_event_header *record;

	while (!(record = next_in_section(records)) &&
	       records->section + 1 < records->sections.count)
		enter_section(records, records->section + 1);
	*position = records->position;
	return record;
}
