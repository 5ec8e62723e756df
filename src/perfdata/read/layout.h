/* Finds the parts of a perf.data file from its header. */
#ifndef SKIDLESS_PERFDATA_READ_LAYOUT_H
#define SKIDLESS_PERFDATA_READ_LAYOUT_H

#include "perfdata/read/description.h"

/* Reads the events and features that lie outside the data. Returns the data that the file has. */
struct perfdata_section layout_read(struct record_source *source,
				    struct file_description *description);

#endif
