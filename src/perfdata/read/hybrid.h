/* The events of a CPU with several types of core, each of which has a PMU of its own. */
#ifndef SKIDLESS_PERFDATA_READ_HYBRID_H
#define SKIDLESS_PERFDATA_READ_HYBRID_H

#include "perfdata/read/description.h"

/* "cpu_atom/cycles/P" gives "cycles:P", and a name without a type of core itself. */
const char *hybrid_common_name(struct strings *names, const char *name);

/* As recording_merge_cores(). */
void hybrid_merge(struct file_description *description, const bool *chosen);

#endif
