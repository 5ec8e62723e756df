/* Cuts the data of a recording into records, and unpacks the compressed ones. */
#ifndef SKIDLESS_PERFDATA_READ_RECORDS_H
#define SKIDLESS_PERFDATA_READ_RECORDS_H

#include "perfdata/read/source.h"

struct records;

/*
 * @data lies within the first file, and the source's parts follow it. Returns NULL with errno set
 * if that file cannot be mapped.
 */
struct records *records_new(struct record_source *source, struct perfdata_section data);
void records_free(struct records *records);
void records_rewind(struct records *records);

/*
 * A whole record, aligned to 8 bytes and valid until the next call, and its @position in the file.
 * Returns NULL at the end. A fault that hides where the next one starts ends its file. A sample may
 * lie in the file itself, where its bytes can change; whatever its size then says can still be
 * read.
 */
const struct perf_event_header *records_next(struct records *records, uint64_t *position);

#endif
