/* The build IDs of mapped files, by which a reader can tell that a file has since been rebuilt. */
#ifndef SKIDLESS_PERFDATA_BUILD_IDS_H
#define SKIDLESS_PERFDATA_BUILD_IDS_H

#include "base/table.h"
#include "perfdata/bytes.h"
#include "perfdata/writer.h"

/* Zero is empty. */
struct build_ids {
	struct strings paths;
	struct table names, files;
};

/*
 * Reads the ID of @fd, the file of @mapping, or -1 if that could not be opened. A program or
 * library that its path does not lead us to is copied to ~/.debug.
 *
 * The format has room for one ID a path. So @mapping is changed to name the copy if another file
 * has taken its path, or if it has no ID. Of files that replace each other at our path, the last
 * counts.
 */
void build_ids_note(struct build_ids *ids, struct mapping *mapping, int fd);
/* Adds the body of the BUILD_ID feature. */
void build_ids_encode(struct build_ids *ids, struct bytes *bytes);
void build_ids_free(struct build_ids *ids);

#endif
