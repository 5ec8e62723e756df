/* Reads /proc/PID/maps. */
#include "process/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/order.h"
#include "process/procfs.h"

#define READ_SIZE 0x4000

/* The argument of PROCMAP_QUERY, which Debian 12's headers lack. */
struct mapping_query {
	uint64_t size, flags, address;
	uint64_t start, end, permissions, page_size, offset, inode;
	uint32_t major, minor, name_size, build_id_size;
	char *name, *build_id;
};

#define QUERY_MAPPING	 _IOWR('f', 17, struct mapping_query)
#define QUERY_PROTECTION 0x07 /* in the permissions, with the values of PROT_* */
#define QUERY_SHARED	 0x08
#define QUERY_OR_NEXT	 0x10

static void add_mapping(struct maps *maps, struct mapping mapping)
{
	VECTOR_PUSH(mapping.prot & PROT_EXEC ? &maps->executable : &maps->data, mapping);
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static void parse_line(struct maps *maps, char *line)
{
	struct mapping mapping;
	const char *permissions;

	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	permissions = line + 1;
	mapping.prot = (permissions[2] == 'x' ? PROT_EXEC : 0) |
		       (permissions[0] == 'r' ? PROT_READ : 0) |
		       (permissions[1] == 'w' ? PROT_WRITE : 0);
	mapping.flags = permissions[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mapping.offset = strtoull(permissions + 4, &line, 16);
	mapping.major = strtoul(line, &line, 16);
	mapping.minor = strtoul(line + 1, &line, 16);
	mapping.inode = strtoull(line, &line, 10);
	mapping.path = line + strspn(line, " ");
	add_mapping(maps, mapping);
}

void maps_parse(struct maps *maps, char *text)
{
	*maps = (struct maps){ .text = text };
	for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		parse_line(maps, line);
	}
}

/* Whether the last whole line of @text, which has @size bytes, starts at @address or above. */
static bool has_reached(const char *text, size_t size, uint64_t address)
{
	const char *end = memrchr(text, '\n', size);
	const char *before = end ? memrchr(text, '\n', end - text) : NULL;

	return before && strtoull(before + 1, NULL, 16) >= address;
}

/* New mappings are mostly the lowest of their kind, so it pays to stop at @end. */
static bool read_text(struct maps *maps, int fd, uint64_t end)
{
	VECTOR(char) text = { 0 };
	ssize_t got;

	do {
		text.items =
			memory_reserve(text.items, &text.capacity, text.count + READ_SIZE + 1, 1);
		got = pread(fd, text.items + text.count, READ_SIZE, (off_t)text.count);
		text.count += got > 0 ? got : 0;
	} while (got > 0 && !has_reached(text.items, text.count, end));
	if (got < 0 || !text.count) {
		free(text.items);
		return false;
	}
	text.items[text.count] = '\0';
	maps_parse(maps, text.items);
	return true;
}

/* Each path is an offset until the text has stopped moving. */
static void resolve_paths(struct mapping_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		list->items[i].path = text + (uintptr_t)list->items[i].path;
}

static bool query_range(struct maps *maps, int fd, uint64_t start, uint64_t end)
{
	size_t used = 0, capacity = 0;
	bool failed = false;

	*maps = (struct maps){ 0 };
	while (start < end) {
		struct mapping_query query = { sizeof(query), QUERY_OR_NEXT, start,
					       .name_size = PATH_MAX };

		maps->text = memory_reserve(maps->text, &capacity, used + PATH_MAX, 1);
		query.name = maps->text + used;
		*query.name = '\0';
		if (ioctl(fd, QUERY_MAPPING, &query) < 0) {
			failed = errno != ENOENT;
			break;
		}
		add_mapping(maps, (struct mapping){ query.start, query.end, query.offset,
						    query.major, query.minor, query.inode,
						    query.permissions & QUERY_PROTECTION,
						    query.permissions & QUERY_SHARED ? MAP_SHARED
										     : MAP_PRIVATE,
						    (char *)used });
		used += strlen(query.name) + 1;
		start = query.end;
	}
	resolve_paths(&maps->executable, maps->text);
	resolve_paths(&maps->data, maps->text);
	if (failed)
		maps_free(maps);
	return !failed;
}

bool maps_read_range(struct maps *maps, int fd, uint64_t start, uint64_t end)
{
	return (end - start < UINT64_MAX && query_range(maps, fd, start, end)) ||
	       read_text(maps, fd, end);
}

bool maps_read(struct maps *maps, pid_t tid)
{
	int fd = open(procfs_path(tid, "maps").text, O_RDONLY | O_CLOEXEC);
	bool was_read = fd >= 0 && read_text(maps, fd, UINT64_MAX);

	if (fd >= 0)
		close(fd);
	return was_read;
}

const struct mapping *mapping_list_find(const struct mapping_list *list, uint64_t start,
					uint64_t end)
{
	size_t index = PARTITION_POINT(i, list->count, list->items[i].end <= start);

	return index < list->count && list->items[index].start < end ? &list->items[index] : NULL;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t start, uint64_t end)
{
	const struct mapping *code = mapping_list_find(&maps->executable, start, end);

	return mapping_list_find(&maps->data, start, code ? code->start : end) ?: code;
}

void maps_free(struct maps *maps)
{
	free(maps->executable.items);
	free(maps->data.items);
	free(maps->text);
}
