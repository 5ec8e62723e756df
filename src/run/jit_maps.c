#include "run/jit_maps.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/process/map_files.h"
#include "engine/process/procfs.h"
#include "perfdata/build_cache.h"

#define MAX_OPEN 64 /* folders; beyond that, the oldest map is copied early */

static void copy_out(const struct jit_map *map)
{
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "perf-%d.map", map->inner_pid);
	fd = map_files_reopen(openat(map->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	close(map->folder);
	if (fd < 0)
		return;
	snprintf(name, sizeof(name), "/tmp/perf-%d.map", map->pid);
	build_cache_copy(fd, name);
	close(fd);
}

static bool is_our_tmp(int folder)
{
	struct stat ours, theirs;

	return !stat("/tmp", &ours) && !fstat(folder, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

void jit_maps_note(struct jit_maps *jits, pid_t pid, const struct engine_mapping *mapping)
{
	struct jit_map map = { .pid = pid }, *items = jits->maps.items;

	if (!(mapping->prot & PROT_EXEC) || !strncmp(mapping->path, "[v", 2) ||
	    (mapping->inode && mapping->flags & MAP_PRIVATE))
		return;
	for (size_t i = 0; i < jits->maps.count; i++)
		if (items[i].pid == pid)
			return;
	map.folder = map_files_resolve(pid, "/tmp");
	if (map.folder < 0)
		return;
	map.inner_pid = procfs_id_seen_by(pid, pid);
	if (map.inner_pid == pid && is_our_tmp(map.folder)) {
		close(map.folder);
		return;
	}
	if (jits->maps.count == MAX_OPEN) {
		copy_out(items);
		memmove(items, items + 1, --jits->maps.count * sizeof(*items));
	}
	VECTOR_PUSH(&jits->maps, map);
}

void jit_maps_finish(struct jit_maps *jits)
{
	for (size_t i = 0; i < jits->maps.count; i++)
		copy_out(&jits->maps.items[i]);
	free(jits->maps.items);
	*jits = (struct jit_maps){ 0 };
}
