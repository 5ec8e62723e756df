/* Opening a recording and reading its bytes. */
#include "perfdata/read/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

#define HEADER_FILE "data" /* in a folder; its parts are data.0, data.1... */

/* Records of mappings compress about tenfold. */
#define ALLOWANCE_PER_BYTE 64
#define LEAST_ALLOWANCE	   (1 << 20)

static int check_magic(const char *name, uint64_t magic, struct error *error)
{
	if (magic == PERFDATA_MAGIC)
		return 0;
	if (magic == __builtin_bswap64(PERFDATA_MAGIC))
		return error_set(error, "%s is from a big-endian machine; read it with perf", name);
	return error_set(error, "%s is not a perf.data file: it does not start with PERFILE2",
			 name);
}

static int cannot_read(const struct record_source *source, struct error *error)
{
	return error_set(error, "cannot read %s: %s", source->name, strerror(errno));
}

/* Returns false with errno set. */
static bool copy_stream(FILE *from, FILE *to)
{
	char block[1 << 16];
	size_t size;

	while ((size = fread(block, 1, sizeof(block), from)))
		if (fwrite(block, 1, size, to) != size)
			return false;
	return !ferror(from) && !fflush(to);
}

/* Copies the rest of @from, which has had its magic number read, to a file that has no name. */
static int spool(struct record_source *source, FILE *from, struct error *error)
{
	const char *folder = getenv("TMPDIR") ?: P_tmpdir;
	const uint64_t magic = PERFDATA_MAGIC;
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	FILE *to = fd < 0 ? NULL : fdopen(fd, "w");

	if (to && fwrite(&magic, sizeof(magic), 1, to) && copy_stream(from, to))
		source->fd = dup(fd);
	if (source->fd < 0)
		error_set(error, "cannot copy %s to %s: %s; set TMPDIR to a folder with room",
			  source->name, folder, strerror(errno));
	if (to)
		fclose(to);
	return source->fd < 0 ? -1 : 0;
}

static int adopt(struct record_source *source, FILE *file, struct error *error)
{
	uint64_t magic = 0;
	struct stat status;

	if (isatty(fileno(file)))
		return error_set(error, "%s is a terminal, not a perf.data file", source->name);
	if (!fread(&magic, sizeof(magic), 1, file) && ferror(file))
		return cannot_read(source, error);
	if (check_magic(source->name, magic, error))
		return -1;
	if (!fstat(fileno(file), &status) && S_ISREG(status.st_mode))
		source->fd = dup(fileno(file));
	else if (spool(source, file, error))
		return -1;
	if (source->fd < 0 || fstat(source->fd, &status))
		return cannot_read(source, error);
	source->size = status.st_size;
	source->written = status.st_mtim;
	return 0;
}

static int open_file(struct record_source *source, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	int result;

	if (!file)
		return cannot_read(source, error);
	result = adopt(source, file, error);
	fclose(file);
	return result;
}

static int is_part(const struct dirent *entry)
{
	return !fnmatch(HEADER_FILE ".+([0-9])", entry->d_name, FNM_EXTMATCH);
}

static void add_part(struct record_source *source, const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", source->name, name);
	if (strtoull(strchr(name, '.') + 1, NULL, 10) != source->parts.count &&
	    !source->damage.kind)
		error_set(&source->damage, "%s is damaged: it lacks the file " HEADER_FILE ".%zu",
			  source->name, source->parts.count);
	if (!stat(path, &status) && S_ISREG(status.st_mode)) {
		const struct source_part part = { memory_copy_string(path),
						  roundup(source_whole_size(source) + 1, PAGE_SIZE),
						  status.st_size };

		VECTOR_PUSH(&source->parts, part);
	} else if (!source->damage.kind) {
		error_set(&source->damage, "%s is damaged: %s is not a file", source->name, name);
	}
}

static int open_folder(struct record_source *source, struct error *error)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int count;

	snprintf(path, sizeof(path), "%s/" HEADER_FILE, source->name);
	if (access(path, F_OK) && errno == ENOENT)
		return error_set(
			error,
			"%s is a folder, and not one of perf's: it has no file '" HEADER_FILE "'",
			source->name);
	if (open_file(source, path, error))
		return -1;
	count = scandir(source->name, &entries, is_part, versionsort);
	if (count < 0)
		return cannot_read(source, error);
	for (int i = 0; i < count; i++) {
		add_part(source, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

int source_open(struct record_source *source, const char *path, struct error *error)
{
	const bool is_stdin = !strcmp(path, "-");
	struct stat status;
	int result;

	source->name = is_stdin ? "standard input" : path;
	source->fd = -1;
	if (is_stdin)
		result = adopt(source, stdin, error);
	else if (!stat(path, &status) && S_ISDIR(status.st_mode))
		result = open_folder(source, error);
	else
		result = open_file(source, path, error);
	source->allowance = LEAST_ALLOWANCE + ALLOWANCE_PER_BYTE * source_whole_size(source);
	return result;
}

void source_close(struct record_source *source)
{
	if (source->fd >= 0)
		close(source->fd);
	for (size_t i = 0; i < source->parts.count; i++)
		free(source->parts.items[i].path);
	free(source->parts.items);
}

uint64_t source_whole_size(const struct record_source *source)
{
	const struct source_part *parts = source->parts.items;
	const size_t count = source->parts.count;

	return count ? parts[count - 1].start + parts[count - 1].size : source->size;
}

bool source_fault(struct record_source *source, uint64_t offset, const char *what)
{
	const struct source_part *part = NULL;

	if (source->damage.kind)
		return false;
	for (size_t i = 0; i < source->parts.count && source->parts.items[i].start <= offset; i++)
		part = &source->parts.items[i];
	error_set(&source->damage, "%s is damaged at offset %" PRIu64 ": %s",
		  part ? part->path : source->name, offset - (part ? part->start : 0), what);
	return false;
}

bool source_read(struct record_source *source, uint64_t offset, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = offset > source->size ? 0
						    : pread(source->fd, (char *)to + done,
							    size - done, offset + done);

		if (got <= 0)
			return source_fault(source, offset,
					    got ? strerror(errno) : "the file is cut short");
		done += got;
	}
	return true;
}

void *source_load(struct record_source *source, struct perfdata_section section,
		  struct cursor *cursor)
{
	void *bytes;

	if (section.offset > source->size || section.size > source->size - section.offset) {
		source_fault(source, source->size, "the file ends before one of its sections does");
		return NULL;
	}
	if (!source_afford(source, section.offset, section.size))
		return NULL;
	bytes = memory_new(section.size, 1);
	*cursor = (struct cursor){ .next = bytes, .left = section.size };
	if (source_read(source, section.offset, bytes, section.size))
		return bytes;
	free(bytes);
	return NULL;
}

bool source_afford(struct record_source *source, uint64_t offset, uint64_t size)
{
	if (size > source->allowance)
		return source_fault(source, offset,
				    "its events and mappings take over 64 times the file's size");
	source->allowance -= size;
	return true;
}
