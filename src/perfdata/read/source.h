/* The bytes of a recording, and the first fault that was found in them. */
#ifndef SKIDLESS_PERFDATA_READ_SOURCE_H
#define SKIDLESS_PERFDATA_READ_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "perfdata/format.h"
#include "perfdata/read/cursor.h"
#include "perfdata/read/recording.h"

/* With any other -o, perf inject writes a folder again. */
#define SOURCE_HOW_TO_JOIN "join the parts with 'perf inject -i FOLDER -o - >FILE'"

struct source {
	const char *name;
	int fd; /* it can seek */
	uint64_t size;
	struct timespec written;
	uint64_t allowance;	      /* see source_afford() */
	recording_progress *progress; /* or NULL */
	void *watcher;
	struct error damage; /* its kind is 0 while there is none */
};

/* Returns 0, or -1 if @path cannot be read or does not start as a perf.data file does. */
int source_open(struct source *source, const char *path, struct error *error);
void source_close(struct source *source);

/* Notes that @what is wrong at @offset. Returns false. */
bool source_fault(struct source *source, uint64_t offset, const char *what);

/* Each of these notes a fault if it fails. */
bool source_read(struct source *source, uint64_t offset, void *to, size_t size);
/* Returns the section's bytes, to be freed, and a @cursor over them; or NULL. */
void *source_load(struct source *source, struct perfdata_section section, struct cursor *cursor);
/*
 * Whether @size more bytes of the file may be kept. Compression and overlapping sections would
 * otherwise let a small file fill our memory.
 */
bool source_afford(struct source *source, uint64_t offset, uint64_t size);

#endif
