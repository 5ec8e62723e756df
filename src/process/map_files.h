/* Opens the files of a process, which may have another root and other mounts than we have. */
#ifndef SKIDLESS_PROCESS_MAP_FILES_H
#define SKIDLESS_PROCESS_MAP_FILES_H

#include "process/maps.h"

/*
 * Opens for reading the very file that @tid maps as @mapping. Returns -1 if that is out of reach or
 * is not a regular file. The path may be that of /proc/PID/maps or that of a perf event.
 */
int map_files_open(pid_t tid, const struct mapping *mapping);

/* An O_PATH descriptor for what @tid has at @path, or -1. No link leads out of its root. */
int map_files_resolve(pid_t tid, const char *path);
/* Closes @handle, an O_PATH descriptor or -1, and opens its file for reading if that is regular. */
int map_files_reopen(int handle);

#endif
