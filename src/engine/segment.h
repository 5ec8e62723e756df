/*
 * Memory shared with targets. System V segments need no descriptor and no file system, so they
 * work in a program with a full descriptor table, in a chroot, and under a file size limit.
 */
#ifndef SKIDLESS_ENGINE_SEGMENT_H
#define SKIDLESS_ENGINE_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define HUGE_PAGE (2U << 20)

struct segment {
	int id;
	void *memory; /* zeroed at first; pages exist only once they are touched */
	size_t size;
};

/* Returns false, with errno set, if the system has none to give. */
bool segment_create(struct segment *segment, size_t size);
void segment_destroy(struct segment *segment);

/*
 * Asks for a huge page at @offset, a multiple of HUGE_PAGE. Linux maps the small pages of a segment
 * one fault at a time, in each process that uses them.
 */
void segment_back(const struct segment *segment, size_t offset);

/* Gives @group the @permissions (rwx as 4, 2, 1), for a target that has changed its user. */
void segment_lend(const struct segment *segment, gid_t group, unsigned permissions);

#endif
