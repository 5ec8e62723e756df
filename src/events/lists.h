/* Intel's event lists (github.com/intel/perfmon). */
#ifndef SKIDLESS_EVENTS_LISTS_H
#define SKIDLESS_EVENTS_LISTS_H

#include <limits.h>
#include <stdio.h>

#include "events/named.h"

/* A path is empty if there is no such file. */
struct list_files {
	char core[PATH_MAX];
	char matrix[PATH_MAX]; /* of offcore requests and responses */
};

/*
 * Finds the files of @cpu in the folder @place, or takes @place as its list. Returns 0 or -1.
 * Only a folder with a mapfile.csv may lack the list.
 */
int lists_find(struct list_files *files, const char *place, const struct cpu *cpu,
	       struct error *error);

/* Opens a regular file of a sane size, and skips a byte order mark. NULL on failure. */
FILE *lists_open(const char *path, struct error *error);

/* Adds the events of one file of either kind. Returns 0 or -1. */
int lists_load(struct name_table *table, const char *path, const struct cpu *cpu, bool smt,
	       struct error *error);

#endif
