/* The build IDs of mapped files. */
#include "perfdata/build_ids.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <linux/perf_event.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/order.h"
#include "perfdata/build_cache.h"
#include "perfdata/format.h"

/* Bounds our memory when a test suite runs new programs all day. Later files go without an ID. */
#define MAX_FILES 65536

#define HOST_PID (-1) /* the file is not a guest's */

struct build_id {
	uint8_t bytes[20];
	uint8_t size; /* 0 if there is none */
	uint8_t spare[3];
};

/* A path in the recording. */
struct named_file {
	char *path;
	struct build_id id;
	uint64_t inode;
	bool is_copied;
};

/* A file as mappings describe it. */
struct mapped_file {
	char *path;
	uint64_t device, inode;
	uint64_t changed; /* a linker's new output often gets the inode of the old one */
	char *alias;	  /* the path that the recording has in place of its own, or NULL */
	uint64_t alias_inode;
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct named_file *)a)->path, ((const struct named_file *)b)->path);
}

static int compare_files(const void *left, const void *right)
{
	const struct mapped_file *a = left, *b = right;

	return COMPARE(a->inode, b->inode) ?: COMPARE(a->device, b->device) ?: strcmp(a->path, b->path);
}

/* Returns whether @fd is a program or a library. */
static bool read_id(int fd, struct build_id *id)
{
	const void *bytes;
	GElf_Ehdr header;
	bool is_loadable;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	is_loadable =
		gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
	size = dwelf_elf_gnu_build_id(elf, &bytes);
	if (size > 0 && (size_t)size <= sizeof(id->bytes)) {
		memcpy(id->bytes, bytes, size);
		id->size = size;
	}
	elf_end(elf);
	return is_loadable;
}

static struct named_file *find_name(const struct build_ids *ids, const char *path)
{
	struct named_file **found =
		tfind(&(struct named_file){ .path = (char *)path }, &ids->by_path, compare_paths);

	return found ? *found : NULL;
}

static void set_name(struct build_ids *ids, struct named_file value)
{
	struct named_file *name = find_name(ids, value.path);

	if (!name) {
		name = memory_new(1, sizeof(*name));
		name->path = memory_copy_string(value.path);
		tsearch(name, &ids->by_path, compare_paths);
	}
	value.path = name->path;
	*name = value;
}

static struct mapped_file *find_or_add(struct build_ids *ids, const struct mapping *mapping)
{
	const struct mapped_file key = { .path = (char *)mapping->path,
					 .device = (uint64_t)mapping->major << 32 | mapping->minor,
					 .inode = mapping->inode };
	struct mapped_file **found = tfind(&key, &ids->by_inode, compare_files);
	struct mapped_file *file;

	if (found)
		return *found;
	if (ids->count == MAX_FILES)
		return NULL;
	file = memory_new(1, sizeof(*file));
	*file = key;
	file->path = memory_copy_string(key.path);
	tsearch(file, &ids->by_inode, compare_files);
	ids->count++;
	return file;
}

/* No names are better than those of the other file that has its path. */
static void disown(struct mapped_file *file)
{
	file->alias = memory_format("%s (unreachable)", file->path);
	file->alias_inode = file->inode;
}

static void examine(struct build_ids *ids, struct mapped_file *file, int fd)
{
	const struct named_file *earlier = find_name(ids, file->path);
	struct named_file name = { .path = file->path, .inode = file->inode };
	const bool is_loadable = read_id(fd, &name.id), is_ours = build_cache_is_at(fd, file->path);
	const bool is_taken =
		earlier && (earlier->is_copied || !is_ours) &&
		(!name.id.size || memcmp(&earlier->id, &name.id, sizeof(name.id)) != 0);
	struct stat copied;
	char *copy = NULL;

	free(file->alias);
	file->alias = NULL;
	if (is_loadable && (is_taken || !is_ours))
		copy = build_cache_add(fd, name.id.bytes, name.id.size, basename(file->path));
	name.is_copied = copy;
	if (copy && (is_taken || !name.id.size) && !stat(copy, &copied)) {
		file->alias = copy;
		file->alias_inode = copied.st_ino;
	} else {
		free(copy);
		if (is_taken && is_loadable)
			disown(file);
	}
	name.path = file->alias ?: file->path;
	if (is_loadable || is_ours)
		set_name(ids, name);
}

void build_ids_note(struct build_ids *ids, struct mapping *mapping, int fd)
{
	const struct named_file *name = find_name(ids, mapping->path);
	struct mapped_file *file =
		mapping->inode && (fd >= 0 || name) ? find_or_add(ids, mapping) : NULL;
	struct stat now;

	if (!file)
		return;
	if (fd >= 0 && !fstat(fd, &now) && file->changed != clock_ns(now.st_ctim)) {
		file->changed = clock_ns(now.st_ctim);
		examine(ids, file, fd);
	} else if (!file->changed && !file->alias && name && name->id.size &&
		   name->inode != file->inode) {
		disown(file);
	}
	if (file->alias) {
		mapping->path = file->alias;
		mapping->inode = file->alias_inode;
	}
}

static void encode_file(const void *node, VISIT visit, void *bytes)
{
	const struct named_file *file = *(struct named_file *const *)node;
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

static void free_name(void *item)
{
	struct named_file *name = item;

	free(name->path);
	free(name);
}

static void free_file(void *item)
{
	struct mapped_file *file = item;

	free(file->path);
	free(file->alias);
	free(file);
}

void build_ids_free(struct build_ids *ids)
{
	tdestroy(ids->by_path, free_name);
	tdestroy(ids->by_inode, free_file);
}
