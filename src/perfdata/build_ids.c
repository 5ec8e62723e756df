/* The build IDs of mapped files. */
#include "perfdata/build_ids.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "perfdata/format.h"

/* Bounds our memory when a test suite runs new programs all day. Later files go without an ID. */
#define MAX_FILES 65536

#define HOST_PID (-1) /* the file is not a guest's */

struct build_id {
	uint8_t bytes[20];
	uint8_t size; /* 0 if there is none */
	uint8_t spare[3];
};

struct mapped_file {
	char *path;
	uint64_t inode;
	struct timespec changed; /* a linker's new output often gets the inode of the old one */
	struct build_id id;
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct mapped_file *)a)->path, ((const struct mapped_file *)b)->path);
}

static struct build_id read_id(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct build_id id = { 0 };
	const void *bytes;
	ssize_t size;
	Elf *elf;

	if (fd < 0)
		return id;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	size = dwelf_elf_gnu_build_id(elf, &bytes);
	if (size > 0 && (size_t)size <= sizeof(id.bytes)) {
		memcpy(id.bytes, bytes, size);
		id.size = size;
	}
	elf_end(elf);
	close(fd);
	return id;
}

static struct mapped_file *find_or_add(struct build_ids *ids, const char *path)
{
	const struct mapped_file key = { .path = (char *)path };
	struct mapped_file **found = tfind(&key, &ids->by_path, compare_paths);
	struct mapped_file *file;

	if (found)
		return *found;
	if (ids->count == MAX_FILES)
		return NULL;
	file = memory_new(1, sizeof(*file));
	file->path = memory_copy_string(path);
	tsearch(file, &ids->by_path, compare_paths);
	ids->count++;
	return file;
}

void build_ids_note(struct build_ids *ids, const char *path, uint64_t inode)
{
	struct mapped_file *file;
	struct stat now;

	/* Devices are not compared: on btrfs and overlayfs, stat() and the kernel's maps differ. */
	if (path[0] != '/' || stat(path, &now) || !S_ISREG(now.st_mode) || now.st_ino != inode)
		return;
	file = find_or_add(ids, path);
	if (!file || (file->inode == inode && file->changed.tv_sec == now.st_ctim.tv_sec &&
		      file->changed.tv_nsec == now.st_ctim.tv_nsec))
		return;
	file->inode = inode;
	file->changed = now.st_ctim;
	file->id = read_id(path);
}

static void encode_file(const void *node, VISIT visit, void *bytes)
{
	const struct mapped_file *file = *(struct mapped_file *const *)node;
	const struct perf_event_header header = {
		.misc = PERF_RECORD_MISC_USER | PERFDATA_MISC_BUILD_ID_SIZE,
		.size = sizeof(header) + sizeof(uint32_t) + sizeof(file->id) +
			bytes_name_size(file->path),
	};

	if ((visit != postorder && visit != leaf) || !file->id.size)
		return;
	bytes_add(bytes, &header, sizeof(header));
	bytes_add_u32(bytes, HOST_PID);
	bytes_add(bytes, &file->id, sizeof(file->id));
	bytes_add_name(bytes, file->path);
}

void build_ids_encode(const struct build_ids *ids, struct bytes *bytes)
{
	twalk_r(ids->by_path, encode_file, bytes);
}

static void free_file(void *item)
{
	struct mapped_file *file = item;

	free(file->path);
	free(file);
}

void build_ids_free(struct build_ids *ids)
{
	tdestroy(ids->by_path, free_file);
}
