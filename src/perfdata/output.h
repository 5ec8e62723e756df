/*
 * An output file that appears whole or not at all. It is built in a file with no name, so even
 * SIGKILL leaves nothing behind. A symbolic link is followed. A pipe, a character device or our own
 * standard output or error is never replaced: it gets a copy at the end.
 *
 * A caller that wants errors instead of SIGPIPE and SIGXFSZ must catch or ignore those.
 */
#ifndef SKIDLESS_PERFDATA_OUTPUT_H
#define SKIDLESS_PERFDATA_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

enum output_kind {
	OUTPUT_TEXT,	  /* replaces an earlier file */
	OUTPUT_RECORDING, /* keeps an earlier file as NAME.old, and is not for a terminal */
};

struct output;

/* Returns NULL if @path cannot be written. @path must outlive the output. */
struct output *output_create(const char *path, enum output_kind kind, struct error *error);

/* Whether writing a file at @path would replace this output. */
bool output_is_at(const struct output *output, const char *path);

/* After a failure these do nothing, and output_commit() reports it. */
void output_write(struct output *output, off_t offset, const void *data, size_t size);
void output_read(struct output *output, off_t offset, void *data, size_t size);
bool output_failed(const struct output *output);

/* Puts the first @size bytes in place. Returns 0 or -1; either way @output is released. */
int output_commit(struct output *output, off_t size, struct error *error);
/* Takes NULL too. */
void output_discard(struct output *output);

#endif
