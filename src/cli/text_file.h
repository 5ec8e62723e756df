/* Printed results: they appear in a file, or on standard error, in one piece. */
#ifndef SKIDLESS_CLI_TEXT_FILE_H
#define SKIDLESS_CLI_TEXT_FILE_H

#include <stdio.h>

#include "base/error.h"
#include "perfdata/output.h"

struct text_file {
	FILE *stream;	       /* print to this */
	struct output *output; /* NULL for standard error */
	char *text;
	size_t size;
};

/* Checks that @path, or standard error for NULL, is writable. @file must not move. */
int text_file_open(struct text_file *file, const char *path, struct error *error);
/* At most once. Returns 0 or -1. */
int text_file_commit(struct text_file *file, struct error *error);
/* Also takes one that is zeroed or failed to open. Without a commit, @path stays as it was. */
void text_file_close(struct text_file *file);

#endif
