/* The history of one address space: what lay at an address at a given moment. */
#ifndef SKIDLESS_PERFDATA_READ_SPACE_H
#define SKIDLESS_PERFDATA_READ_SPACE_H

#include "perfdata/read/recording.h"

/* Where it has no mapping of its own, it has what @parent, if any, had at @moment. */
struct recorded_space *recorded_space_new(struct recorded_space *parent, uint64_t moment);
void recorded_space_free(struct recorded_space *space);

/* Mappings come oldest first, all before the first recorded_space_find(), and outlive the space. */
void recorded_space_add(struct recorded_space *space, const struct recorded_mapping *mapping);
const struct recorded_mapping *recorded_space_find(struct recorded_space *space, uint64_t address,
						   uint64_t moment);
/* How many of its own mappings had been made by @moment. */
size_t recorded_space_known(const struct recorded_space *space, uint64_t moment);

/* A JIT compiler maps its dump as code, only so that a recording has the file's name. */
bool recorded_is_jitdump(const struct recorded_mapping *mapping);
/* The last such mapping, or NULL. */
const struct recorded_mapping *recorded_space_jitdump(const struct recorded_space *space);

#endif
