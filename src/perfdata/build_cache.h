/* Copies of files that a reader could not find by their paths, in perf's cache, ~/.debug. */
#ifndef SKIDLESS_PERFDATA_BUILD_CACHE_H
#define SKIDLESS_PERFDATA_BUILD_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An entry that has this file was made for a container's file or a deleted one. */
#define BUILD_CACHE_MARK "unreachable"

/* Whether @path leads to the file that @fd has open, which then needs no copy. */
bool build_cache_is_at(int fd, const char *path);

/*
 * Keeps a copy of @fd under its build ID, whose @size may be 0. Returns a path of the copy that
 * ends in @name, for the caller to free; or NULL.
 */
char *build_cache_add(int fd, const uint8_t *id, size_t size, const char *name);

/* Makes @path a copy of @fd that only this user can read, unless it is huge or would not fit. */
bool build_cache_copy(int fd, const char *path);

#endif
