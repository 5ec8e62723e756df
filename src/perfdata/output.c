/* Output files that appear whole or not at all. */
#include "perfdata/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

#define RESERVED_BYTES 4096 /* claimed at the start, which shows up a full disk */
#define COPY_BYTES     (64 << 10)
#define NAME_SIZE      (PATH_MAX + 32) /* a path with one of our suffixes */

struct output {
	const char *path;      /* as the user gave it, for messages */
	char target[PATH_MAX]; /* with links resolved; empty for a stream */
	enum output_kind kind;
	int draft;   /* the file with no name */
	int stream;  /* where a copy goes, or -1 */
	int failure; /* the first errno */
};

static int refuse(const struct output *output, const char *cause, struct error *error)
{
	return error_set(error, "cannot write %s: %s", output->path, cause);
}

/* Like realpath(), but the last component need not exist. */
static int resolve(const char *path, char *resolved)
{
	const char *name = basename(strdupa(path));
	struct stat link;
	size_t length;

	if (realpath(path, resolved))
		return 0;
	if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/')
		return -1;
	if (!lstat(path, &link) || !realpath(dirname(strdupa(path)), resolved))
		return -1;
	length = strlen(resolved);
	if (length + 1 + strlen(name) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	snprintf(resolved + length, PATH_MAX - length, "/%s", name);
	return 0;
}

static int open_unnamed(const char *folder)
{
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char name[NAME_SIZE];

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	/* NFS and most shared folders of virtual machines have no O_TMPFILE. */
	snprintf(name, sizeof(name), "%s/.skidless.XXXXXX", folder);
	fd = mkostemp(name, O_CLOEXEC);
	if (fd >= 0)
		unlink(name);
	return fd;
}

/* Which of our standard output and error is @file, or -1. */
static int standard_stream(const struct stat *file)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		struct stat open_file;

		if (!fstat(fd, &open_file) && open_file.st_dev == file->st_dev &&
		    open_file.st_ino == file->st_ino)
			return fd;
	}
	return -1;
}

static int prepare_stream(struct output *output, const struct stat *file, struct error *error)
{
	const char *folder = getenv("TMPDIR");
	int standard = standard_stream(file);

	if (S_ISBLK(file->st_mode))
		return refuse(output, "it is a disk device", error);
	if (standard >= 0)
		output->stream = fcntl(standard, F_DUPFD_CLOEXEC, 0);
	else
		output->stream = open(output->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	/* A device that takes nothing, such as /dev/full, refuses an empty write too. */
	if (output->stream < 0 || write(output->stream, "", 0))
		return refuse(output, strerror(errno), error);

	if (output->kind == OUTPUT_TEXT) {
		output->draft = memfd_create("skidless", MFD_CLOEXEC);
		return output->draft < 0 ? refuse(output, strerror(errno), error) : 0;
	}
	if (isatty(output->stream))
		return refuse(output, "it is a terminal, and a recording is not text", error);
	if (!folder || !*folder)
		folder = P_tmpdir;
	output->draft = open_unnamed(folder);
	if (output->draft < 0)
		return error_set(error, "cannot write %s: no temporary file in %s (set TMPDIR): %s",
				 output->path, folder, strerror(errno));
	return 0;
}

static void old_name(const struct output *output, char *name)
{
	snprintf(name, NAME_SIZE, "%s.old", output->target);
}

/* As in perf, an empty file is not worth the loss of an earlier NAME.old. */
static bool keeps_old(const struct output *output)
{
	struct stat file;

	return output->kind == OUTPUT_RECORDING && !stat(output->target, &file) && file.st_size;
}

static int check_old_name(const struct output *output, struct error *error)
{
	char old[NAME_SIZE];
	struct stat file;
	int cause;

	old_name(output, old);
	if (lstat(old, &file))
		cause = errno == ENOENT ? 0 : errno;
	else
		cause = S_ISDIR(file.st_mode) ? EISDIR : 0;
	if (cause)
		return error_set(error, "cannot keep the present %s as %s: %s", output->path, old,
				 strerror(cause));
	return 0;
}

static int prepare_file(struct output *output, struct error *error)
{
	struct stat file;

	if (!lstat(output->path, &file) && stat(output->path, &file))
		return refuse(output, "it is a symbolic link that leads to no file", error);
	if (resolve(output->path, output->target) ||
	    (access(output->target, W_OK) && errno != ENOENT))
		return refuse(output, strerror(errno), error);
	if (keeps_old(output) && check_old_name(output, error))
		return -1;
	output->draft = open_unnamed(dirname(strdupa(output->target)));
	return output->draft < 0 ? refuse(output, strerror(errno), error) : 0;
}

static int prepare(struct output *output, struct error *error)
{
	struct stat file;
	bool stream = !stat(output->path, &file) &&
		      (!S_ISREG(file.st_mode) || standard_stream(&file) >= 0);
	int cause;

	if (stream ? prepare_stream(output, &file, error) : prepare_file(output, error))
		return -1;
	cause = posix_fallocate(output->draft, 0, RESERVED_BYTES);
	return cause ? refuse(output, strerror(cause), error) : 0;
}

struct output *output_create(const char *path, enum output_kind kind, struct error *error)
{
	struct output *output = memory_new(1, sizeof(*output));

	output->path = path;
	output->kind = kind;
	output->draft = -1;
	output->stream = -1;
	if (prepare(output, error)) {
		output_discard(output);
		return NULL;
	}
	return output;
}

bool output_is_at(const struct output *output, const char *path)
{
	char target[PATH_MAX];

	return !resolve(path, target) && !strcmp(target, output->target);
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t done = TEMP_FAILURE_RETRY(write(fd, data, size));

		if (done < 0)
			return -1;
		data += done;
		size -= done;
	}
	return 0;
}

void output_write(struct output *output, off_t offset, const void *data, size_t size)
{
	if (output->failure)
		return;
	if (lseek(output->draft, offset, SEEK_SET) < 0 || write_all(output->draft, data, size))
		output->failure = errno;
}

void output_read(struct output *output, off_t offset, void *data, size_t size)
{
	ssize_t done;

	if (output->failure)
		return;
	done = TEMP_FAILURE_RETRY(pread(output->draft, data, size, offset));
	if (done != (ssize_t)size)
		output->failure = done < 0 ? errno : EIO;
}

bool output_failed(const struct output *output)
{
	return output->failure != 0;
}

static int copy_draft(const struct output *output, int to)
{
	char chunk[COPY_BYTES];

	for (off_t offset = 0;;) {
		ssize_t size = TEMP_FAILURE_RETRY(pread(output->draft, chunk, COPY_BYTES, offset));

		if (size <= 0)
			return (int)size;
		if (write_all(to, chunk, size))
			return -1;
		offset += size;
	}
}

/* Gives the draft a @name that is not in use: by a link where that is possible, else as a copy. */
static int name_draft(const struct output *output, const char *name)
{
	char self[32];
	int fd, cause;

	snprintf(self, sizeof(self), "/proc/self/fd/%d", output->draft);
	if (!linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW))
		return 0;
	fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -1;
	cause = copy_draft(output, fd) ? errno : 0;
	if (close(fd) && !cause)
		cause = errno;
	if (!cause)
		return 0;
	unlink(name);
	errno = cause;
	return -1;
}

/* The earlier file is touched only once the new one is safe under a name beside it. */
static int put_in_place(const struct output *output, struct error *error)
{
	char fresh[NAME_SIZE], old[NAME_SIZE];

	snprintf(fresh, sizeof(fresh), "%s/skidless.%d.%lx", dirname(strdupa(output->target)),
		 getpid(), (unsigned long)time(NULL));
	old_name(output, old);
	if (name_draft(output, fresh))
		return refuse(output, strerror(errno), error);
	if ((keeps_old(output) && rename(output->target, old)) || rename(fresh, output->target))
		return error_set(error, "cannot replace %s: %s; the result is in %s", output->path,
				 strerror(errno), fresh);
	return 0;
}

static int deliver(const struct output *output, off_t size, struct error *error)
{
	if (output->failure)
		return refuse(output, strerror(output->failure), error);
	if (ftruncate(output->draft, size))
		return refuse(output, strerror(errno), error);
	if (output->stream < 0)
		return put_in_place(output, error);
	return copy_draft(output, output->stream) ? refuse(output, strerror(errno), error) : 0;
}

int output_commit(struct output *output, off_t size, struct error *error)
{
	int result = deliver(output, size, error);

	output_discard(output);
	return result;
}

void output_discard(struct output *output)
{
	if (!output)
		return;
	if (output->draft >= 0)
		close(output->draft);
	if (output->stream >= 0)
		close(output->stream);
	free(output);
}
