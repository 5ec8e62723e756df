/* The source files that debug information names. */
#ifndef SKIDLESS_PROFILE_SOURCE_FILE_H
#define SKIDLESS_PROFILE_SOURCE_FILE_H

#include <stdio.h>

#include "symbols/code_names.h"

struct source_file {
	FILE *stream; /* for the caller to close; or NULL, with errno set */
	size_t size;
	bool is_newer; /* than the program, so its lines may have moved */
};

/* @program was built from @path. The error for all but a regular file of @max_size is EFBIG. */
struct source_file source_file_open(struct code_names *code, const char *path, const char *program,
				    size_t max_size);

#endif
