/* The build IDs of mapped files, by which a reader can tell that a file has since been rebuilt. */
#ifndef SKIDLESS_PERFDATA_BUILD_IDS_H
#define SKIDLESS_PERFDATA_BUILD_IDS_H

#include <stddef.h>
#include <stdint.h>

#include "perfdata/bytes.h"

/* Zero is empty. */
struct build_ids {
	void *by_path; /* a tsearch() tree */
	size_t count;
};

/*
 * Reads the ID of @path, if that is still the file @inode. The format has room for one ID a path,
 * so of several files that had the same path the last one counts.
 */
void build_ids_note(struct build_ids *ids, const char *path, uint64_t inode);
/* Adds the body of the BUILD_ID feature. */
void build_ids_encode(const struct build_ids *ids, struct bytes *bytes);
void build_ids_free(struct build_ids *ids);

#endif
