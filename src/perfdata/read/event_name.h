/* A name for an event that its recording does not name. */
#ifndef SKIDLESS_PERFDATA_READ_EVENT_NAME_H
#define SKIDLESS_PERFDATA_READ_EVENT_NAME_H

#include <linux/perf_event.h>

#include "base/table.h"

/* In perf's syntax, such as "cycles:upp". It belongs to @names. */
const char *event_name_of(struct strings *names, const struct perf_event_attr *attr);

#endif
