/* A range of a process's memory, as /proc/PID/maps and a perf.data file describe it. */
#ifndef SKIDLESS_BASE_MAPPING_H
#define SKIDLESS_BASE_MAPPING_H

#include <stdint.h>

struct mapping {
	uint64_t start, end, offset;
	uint32_t major, minor;
	uint64_t inode;
	uint32_t prot, flags; /* PROT_*; MAP_PRIVATE or MAP_SHARED */
	const char *path;     /* "" if anonymous, or a name such as "[vdso]" */
};

#endif
