/* As in perf, .build-id/12/3456 is a link to a folder in which the copy is called "elf". */
#include "perfdata/build_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define MAX_COPY (4ULL << 30)
#define FOLDER	 "skidless" /* perf uses the file's own path, but that is a container's to choose */

bool build_cache_is_at(int fd, const char *path)
{
	struct stat file, there;

	return !fstat(fd, &file) && !stat(path, &there) && there.st_dev == file.st_dev &&
	       there.st_ino == file.st_ino;
}

static bool has_room(int fd, uint64_t size)
{
	struct statvfs disk;
	struct rlimit limit;

	return size <= MAX_COPY && !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur &&
	       !fstatvfs(fd, &disk) && size <= disk.f_bavail * disk.f_frsize / 2;
}

static bool copy_contents(int from, int to)
{
	struct stat file;
	off_t done = 0;

	if (fstat(from, &file) || !has_room(to, file.st_size))
		return false;
	while (done < file.st_size)
		if (sendfile(to, from, &done, file.st_size - done) <= 0)
			return false;
	return true;
}

bool build_cache_copy(int fd, const char *path)
{
	char *temporary = memory_format("%s.XXXXXX", path);
	int copy = mkostemp(temporary, O_CLOEXEC);
	bool is_done = copy >= 0 && copy_contents(fd, copy) && !rename(temporary, path);

	if (copy >= 0 && !is_done)
		unlink(temporary);
	if (copy >= 0)
		close(copy);
	free(temporary);
	return is_done;
}

/* Makes the folders of @path that come after its first @existing characters. */
static void make_parents(char *path, size_t existing)
{
	for (char *slash = path + existing; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, S_IRWXU);
		*slash = '/';
	}
}

/* Takes over @path. What is there already is left, and is as good. */
static bool make_link(const char *target, char *path, const char *home)
{
	bool is_there;

	make_parents(path, strlen(home));
	is_there = !symlink(target, path) || !access(path, F_OK);
	free(path);
	return is_there;
}

/* What tells a file from all others: its build ID in hexadecimal, or else its inode and time. */
static char *make_key(int fd, const uint8_t *id, size_t size)
{
	struct stat file = { 0 };
	char *key;

	if (!size) {
		fstat(fd, &file);
		return memory_format("%lx-%lx-%" PRIx64, file.st_dev, file.st_ino,
				     clock_ns(file.st_ctim));
	}
	key = memory_new(2 * size + 1, 1);
	for (size_t i = 0; i < size; i++)
		sprintf(key + 2 * i, "%02x", id[i]);
	return key;
}

/* An earlier copy of the same build serves, unless it is smaller: it may have been stripped. */
static bool store(int fd, const char *folder, const char *home)
{
	char *path = memory_format("%s/elf", folder);
	struct stat file, copy;
	bool is_stored;

	make_parents(path, strlen(home));
	is_stored = (!fstat(fd, &file) && !stat(path, &copy) && copy.st_size >= file.st_size) ||
		    build_cache_copy(fd, path);
	free(path);
	return is_stored;
}

static void index_entry(const char *key, const char *folder, const char *home)
{
	char *target = memory_format("../../" FOLDER "/%s", key);

	make_link(target, memory_format("%s/.debug/.build-id/%.2s/%s", home, key, key + 2), home);
	make_link("elf", memory_format("%s/" BUILD_CACHE_MARK, folder), home);
	free(target);
}

char *build_cache_add(int fd, const uint8_t *id, size_t size, const char *name)
{
	const char *home = getenv("HOME");
	char *key, *folder, *path = NULL;

	if (!home || *home != '/')
		return NULL;
	key = make_key(fd, id, size);
	folder = memory_format("%s/.debug/" FOLDER "/%s", home, key);
	if (store(fd, folder, home)) {
		if (size)
			index_entry(key, folder, home);
		if (make_link("elf", memory_format("%s/%s", folder, name), home))
			path = memory_format("%s/%s", folder, name);
	}
	free(folder);
	free(key);
	return path;
}
