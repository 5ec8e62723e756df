/* Printed results, delivered in one piece. */
#include "cli/text_file.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
	struct text_file *file = cookie;

	if (file->output)
		output_write(file->output, file->size, bytes, size);
	file->size += size;
	return size;
}

int text_file_open(struct text_file *file, const char *path, struct error *error)
{
	*file = (struct text_file){ 0 };
	if (path) {
		file->output = output_create(path, OUTPUT_TEXT, error);
		if (!file->output)
			return -1;
		file->stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = append });
	} else {
		file->stream = open_memstream(&file->text, &file->size);
	}
	assert(file->stream && "out of memory");
	return 0;
}

int text_file_commit(struct text_file *file, struct error *error)
{
	struct output *output = file->output;

	fflush(file->stream);
	if (output) {
		file->output = NULL;
		return output_commit(output, file->size, error);
	}
	/* Whoever closed standard error does not want the results. */
	if (fwrite(file->text, 1, file->size, stderr) != file->size && errno != EBADF)
		return error_set(error, "cannot write standard error: %s", strerror(errno));
	return 0;
}

void text_file_close(struct text_file *file)
{
	if (file->stream)
		fclose(file->stream);
	output_discard(file->output);
	free(file->text);
}
