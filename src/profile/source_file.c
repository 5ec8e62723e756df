/* Looks for a source file under the profile's root first, and then where the compiler found it. */
#include "profile/source_file.h"

#include <errno.h>
#include <sys/stat.h>

struct source_file source_file_open(struct code_names *code, const char *path, const char *program,
				    size_t max_size)
{
	const char *local = code->local_path(code, path);
	struct source_file file = { 0 };
	struct stat source, built;

	if (!stat(local, &source))
		path = local;
	else if (stat(path, &source))
		return file;
	/* Debug information may name any path, a device or a pipe too. */
	if (!S_ISREG(source.st_mode) || (size_t)source.st_size > max_size) {
		errno = EFBIG;
		return file;
	}
	file.size = source.st_size;
	file.is_newer =
		!stat(code->local_path(code, program), &built) && source.st_mtime > built.st_mtime;
	file.stream = fopen(path, "re");
	return file;
}
