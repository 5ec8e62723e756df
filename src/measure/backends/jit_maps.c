#include "measure/backends/jit_maps.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfdata/build_cache.h"
#include "perfdata/read/space.h"
#include "process/map_files.h"
#include "process/procfs.h"

#define MAX_OPEN  64 /* beyond that, the oldest is copied early */
#define DUMP_COPY "/tmp/jit-%d.dump"

static void copy_out(const struct jit_map *map)
{
	char name[32];
	int fd = map->fd;

	if (!map->is_dump) {
		snprintf(name, sizeof(name), "perf-%d.map", map->inner_pid);
		fd = map_files_reopen(openat(map->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
		close(map->fd);
	}
	if (fd < 0)
		return;
	snprintf(name, sizeof(name), map->is_dump ? DUMP_COPY : "/tmp/perf-%d.map", map->pid);
	build_cache_copy(fd, name);
	close(fd);
}

static void add(struct jit_maps *jits, struct jit_map map)
{
	struct jit_map *items = jits->maps.items;

	if (jits->maps.count == MAX_OPEN) {
		copy_out(items);
		memmove(items, items + 1, --jits->maps.count * sizeof(*items));
	}
	VECTOR_PUSH(&jits->maps, map);
}

static bool is_known(const struct jit_maps *jits, pid_t pid, bool is_dump)
{
	for (size_t i = 0; i < jits->maps.count; i++)
		if (jits->maps.items[i].pid == pid && jits->maps.items[i].is_dump == is_dump)
			return true;
	return false;
}

static void note_map(struct jit_maps *jits, pid_t pid)
{
	struct jit_map map = { .pid = pid, .fd = map_files_resolve(pid, "/tmp") };

	if (map.fd < 0)
		return;
	map.inner_pid = procfs_id_seen_by(pid, pid);
	if (map.inner_pid == pid && build_cache_is_at(map.fd, "/tmp"))
		close(map.fd);
	else
		add(jits, map);
}

static void note_dump(struct jit_maps *jits, pid_t pid, struct mapping *mapping, int fd)
{
	if (!is_known(jits, pid, true))
		add(jits, (struct jit_map){ .pid = pid,
					    .is_dump = true,
					    .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0) });
	snprintf(jits->dump, sizeof(jits->dump), DUMP_COPY, pid);
	mapping->path = jits->dump;
	mapping->inode = 0;
}

void jit_maps_note(struct jit_maps *jits, pid_t pid, struct mapping *mapping, int fd)
{
	const struct recorded_mapping code = { .path = mapping->path, .executable = true };

	if (!(mapping->prot & PROT_EXEC) || !strncmp(mapping->path, "[v", 2))
		return;
	if (fd >= 0 && recorded_is_jitdump(&code) && !build_cache_is_at(fd, mapping->path))
		note_dump(jits, pid, mapping, fd);
	else if ((!mapping->inode || mapping->flags & MAP_SHARED) && !is_known(jits, pid, false))
		note_map(jits, pid);
}

void jit_maps_finish(struct jit_maps *jits)
{
	for (size_t i = 0; i < jits->maps.count; i++)
		copy_out(&jits->maps.items[i]);
	free(jits->maps.items);
	*jits = (struct jit_maps){ 0 };
}
