/* The mappings of a process. */
#ifndef SKIDLESS_PROCESS_MAPS_H
#define SKIDLESS_PROCESS_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/mapping.h"
#include "base/memory.h"

struct mapping_list {
	struct mapping *items; /* in order of address */
	size_t count, capacity;
};

struct maps {
	struct mapping_list executable, data;
	char *text; /* holds their paths */
};

/* Both return false if we may not see them. Otherwise @maps needs maps_free(). */
bool maps_read(struct maps *maps, pid_t tid);
/*
 * At least those that overlap a range, from @fd, a /proc/PID/maps. From Linux 6.11 on, the cost
 * does not depend on how many others there are; before, on how many lie below.
 */
bool maps_read_range(struct maps *maps, int fd, uint64_t start, uint64_t end);
/* From @text in the format of /proc/PID/maps, which @maps then owns. */
void maps_parse(struct maps *maps, char *text);
void maps_free(struct maps *maps);

/* The lowest that overlaps a range, or NULL. */
const struct mapping *mapping_list_find(const struct mapping_list *list, uint64_t start,
					uint64_t end);
/* The same for one of either kind. */
const struct mapping *maps_find(const struct maps *maps, uint64_t start, uint64_t end);

#endif
