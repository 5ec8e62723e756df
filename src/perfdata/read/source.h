/* The bytes of a recording, and the first fault that was found in them. */
#ifndef SKIDLESS_PERFDATA_READ_SOURCE_H
#define SKIDLESS_PERFDATA_READ_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"
#include "perfdata/format.h"
#include "perfdata/read/cursor.h"
#include "perfdata/read/recording.h"

/*
 * A further file of records, as 'perf record --threads' writes for each thread of its own. Its
 * bytes have positions from @start on: past the files before it, at a page's boundary.
 */
struct source_part {
	char *path;
	uint64_t start, size;
};

struct record_source {
	const char *name;
	int fd;	       /* it can seek */
	uint64_t size; /* of that file, which has the header */
	VECTOR(struct source_part) parts;
	struct timespec written;
	uint64_t allowance;	      /* see source_afford() */
	recording_progress *progress; /* or NULL */
	void *watcher;
	struct error damage; /* its kind is 0 while there is none */
};

/* Returns 0, or -1 if @path cannot be read or does not start as a perf.data file does. */
int source_open(struct record_source *source, const char *path, struct error *error);
void source_close(struct record_source *source);
/* The position after the last byte of the last file. */
uint64_t source_whole_size(const struct record_source *source);

/* Notes that @what is wrong at @offset, which may lie in a part. Returns false. */
bool source_fault(struct record_source *source, uint64_t offset, const char *what);

/* Each of these notes a fault if it fails. */
bool source_read(struct record_source *source, uint64_t offset, void *to, size_t size);
/* Returns the section's bytes, to be freed, and a @cursor over them; or NULL. */
void *source_load(struct record_source *source, struct perfdata_section section,
		  struct cursor *cursor);
/*
 * Whether @size more bytes of the file may be kept. Compression and overlapping sections would
 * otherwise let a small file fill our memory.
 */
bool source_afford(struct record_source *source, uint64_t offset, uint64_t size);

#endif
