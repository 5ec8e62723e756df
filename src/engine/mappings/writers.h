/*
 * Code can be changed through a descriptor: /proc/PID/mem writes to any page, and a private mapping
 * shows what is written to its file. Watching every write would be slow, so the code that such a
 * descriptor could reach becomes mutable as it is opened.
 */
#ifndef SKIDLESS_ENGINE_MAPPINGS_WRITERS_H
#define SKIDLESS_ENGINE_MAPPINGS_WRITERS_H

#include "engine/mappings/space.h"

/* All is 0 unless the descriptor is open for writing to a regular file. */
struct write_target {
	uint64_t inode;
	pid_t memory_of; /* the PID of a /proc/PID/mem */
};

struct write_target writers_inspect(pid_t tid, int fd);
void writers_open_memory(struct space *space);
void writers_open_file(struct space *space, uint64_t inode);
/* Before the VMAs of an executable mapping of @fd are added. */
void writers_note_mapping(struct space *space, int fd);

#endif
