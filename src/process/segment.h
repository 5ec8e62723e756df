/* Memory shared with targets. process/share.h maps it into them. */
#ifndef SKIDLESS_PROCESS_SEGMENT_H
#define SKIDLESS_PROCESS_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define HUGE_PAGE (2U << 20)

/* Each works where the other does not. They are in order of preference. */
enum segment_kind {
	/* One call maps it, with no descriptor. It is not bound by a limit on the size of files. */
	SEGMENT_SYSTEM_V,
	/* It crosses IPC namespaces, and can be mapped a part at a time. */
	SEGMENT_MEMFD,
	NR_SEGMENT_KINDS,
};

struct segment {
	enum segment_kind kind;
	int id;		/* a System V id, or a descriptor that may have been closed (-1) */
	uint64_t inode; /* as /proc/PID/maps shows it */
	void *memory;	/* zeroed at first; pages exist only once they are touched */
	size_t size;
};

/* Both return false, with errno set, if the system has none to give. */
bool segment_create(struct segment *segment, enum segment_kind kind, size_t size);
/* Over what we have mapped at @address. */
bool segment_create_at(struct segment *segment, enum segment_kind kind, size_t size, void *address);
/* For one that no other process will map: frees its descriptor. */
void segment_close(struct segment *segment);
void segment_destroy(struct segment *segment);

/* Whether a mapping of this @path could be a segment. */
bool segment_has_path(const char *path);

/*
 * Asks for a huge page at @offset, a multiple of HUGE_PAGE. Linux maps the small pages of a segment
 * one fault at a time, in each process that uses them.
 */
void segment_back(const struct segment *segment, size_t offset);

/* System V: gives @group @permissions (rwx as 4, 2, 1), for a target that has changed user. */
void segment_lend(const struct segment *segment, gid_t group, unsigned permissions);

#endif
