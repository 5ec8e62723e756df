/* Names events from their attrs, for old files, other recorders' and those that lost their end. */
#include "perfdata/read/event_name.h"

#include "base/memory.h"

static const char *base_name(struct strings *names, const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};
	const uint64_t generic = attr->config & PERF_HW_EVENT_MASK; /* a hybrid's PMU is above it */

	if (attr->type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(hardware))
		return hardware[generic];
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software))
		return software[attr->config];
	if (attr->type == PERF_TYPE_RAW)
		return strings_format(names, "r%llx", attr->config);
	return strings_format(names, "type%u/config=0x%llx/", attr->type, attr->config);
}

const char *event_name_of(struct strings *names, const struct perf_event_attr *attr)
{
	const char *ring = attr->exclude_user == attr->exclude_kernel ? ""
			   : attr->exclude_user			      ? "k"
								      : "u";

	return strings_format(names, "%s%s%s%.*s", base_name(names, attr),
			      *ring || attr->precise_ip ? ":" : "", ring, attr->precise_ip, "ppp");
}
