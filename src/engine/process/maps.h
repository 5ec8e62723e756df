/* The mappings of a process. */
#ifndef SKIDLESS_ENGINE_PROCESS_MAPS_H
#define SKIDLESS_ENGINE_PROCESS_MAPS_H

#include "base/memory.h"
#include "engine/engine.h"

struct maps {
	VECTOR(struct engine_mapping) executable, data; /* in order of address */
	char *text;					/* holds their paths */
};

/* Returns false if we may not see them. Otherwise @maps needs maps_free(). */
bool maps_read(struct maps *maps, pid_t tid);
/* From @text in the format of /proc/PID/maps, which @maps then owns. */
void maps_parse(struct maps *maps, char *text);
void maps_free(struct maps *maps);

#endif
