/* The build IDs of mapped files. */
#include "perfdata/build_ids.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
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
	const char *key;
	struct build_id id;
	uint64_t inode;
	bool is_copied;
};

/* A file as mappings describe it. */
struct mapped_file {
	struct {
		const char *path;
		uint64_t device, inode;
	} key;
	uint64_t changed;  /* a linker's new output often gets the inode of the old one */
	const char *alias; /* the path that the recording has in place of its own, or NULL */
	uint64_t alias_inode;
};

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
	path = strings_find(&ids->paths, path);
	return table_find(&ids->names, &path);
}

static struct mapped_file *find_or_add(struct build_ids *ids, const struct mapping *mapping)
{
	const bool is_full = ids->files.count == MAX_FILES;
	const struct mapped_file wanted = {
		.key = { is_full ? strings_find(&ids->paths, mapping->path)
				 : strings_add(&ids->paths, mapping->path),
			 (uint64_t)mapping->major << 32 | mapping->minor, mapping->inode }
	};

	if (!ids->files.count) {
		ids->files = TABLE_OF(struct mapped_file);
		ids->names = TABLE_OF(struct named_file);
	}
	return is_full ? table_find(&ids->files, &wanted.key) : table_get(&ids->files, &wanted.key);
}

/* Another file has its path, and would give it wrong names. */
static void mark_unreachable(struct build_ids *ids, struct mapped_file *file)
{
	file->alias = strings_format(&ids->paths, "%s (unreachable)", file->key.path);
	file->alias_inode = file->key.inode;
}

static void examine(struct build_ids *ids, struct mapped_file *file, int fd)
{
	const struct named_file *earlier = find_name(ids, file->key.path);
	struct named_file name = { .inode = file->key.inode };
	const bool is_loadable = read_id(fd, &name.id),
		   is_ours = build_cache_is_at(fd, file->key.path);
	const bool is_taken =
		earlier && (earlier->is_copied || !is_ours) &&
		(!name.id.size || memcmp(&earlier->id, &name.id, sizeof(name.id)) != 0);
	struct stat copied;
	char *copy = NULL;

	file->alias = NULL;
	if (is_loadable && (is_taken || !is_ours))
		copy = build_cache_add(fd, name.id.bytes, name.id.size, basename(file->key.path));
	name.is_copied = copy;
	if (copy && (is_taken || !name.id.size) && !stat(copy, &copied)) {
		file->alias = strings_add(&ids->paths, copy);
		file->alias_inode = copied.st_ino;
	} else if (is_taken && is_loadable) {
		mark_unreachable(ids, file);
	}
	free(copy);
	name.key = file->alias ?: file->key.path;
	if (is_loadable || is_ours)
		*(struct named_file *)table_get(&ids->names, &name.key) = name;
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
		   name->inode != file->key.inode) {
		mark_unreachable(ids, file);
	}
	if (file->alias) {
		mapping->path = file->alias;
		mapping->inode = file->alias_inode;
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct named_file *)a)->key, ((const struct named_file *)b)->key);
}

void build_ids_encode(struct build_ids *ids, struct bytes *bytes)
{
	table_sort(&ids->names, compare_paths);
	TABLE_FOR_EACH(struct named_file, file, &ids->names) {
		const struct perf_event_header header = {
			.misc = PERF_RECORD_MISC_USER | PERFDATA_MISC_BUILD_ID_SIZE,
			.size = sizeof(header) + sizeof(uint32_t) + sizeof(file->id) +
				bytes_name_size(file->key),
		};

		if (!file->id.size)
			continue;
		bytes_add(bytes, &header, sizeof(header));
		bytes_add_u32(bytes, HOST_PID);
		bytes_add(bytes, &file->id, sizeof(file->id));
		bytes_add_name(bytes, file->key);
	}
}

void build_ids_free(struct build_ids *ids)
{
	table_free(&ids->names);
	table_free(&ids->files);
	strings_free(&ids->paths);
}
