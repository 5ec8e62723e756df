/* A line on the terminal that says how far a long read has come. */
#ifndef SKIDLESS_CLI_READING_PROGRESS_H
#define SKIDLESS_CLI_READING_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Zero is the start. */
struct progress {
	uint64_t due;  /* the time of the next line, in milliseconds */
	uint64_t done; /* at the last call */
	unsigned earlier_passes;
	bool is_shown;
};

/* A recording_progress for a struct progress. The line goes away as each pass ends. */
void progress_show(void *user, uint64_t done, uint64_t size);
void progress_clear(struct progress *progress);

#endif
