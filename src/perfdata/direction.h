/* Linux before September 2026 marks every store that an E-core samples as a load. */
#ifndef SKIDLESS_PERFDATA_DIRECTION_H
#define SKIDLESS_PERFDATA_DIRECTION_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define DIRECTION_E_CORE_STORES 0x06d0 /* MEM_UOPS_RETIRED.STORE_LATENCY */

/* Whether all that the event samples are stores, whatever their data sources say. */
static inline bool direction_is_store(const struct perf_event_attr *attr, const char *name)
{
	const bool is_raw = attr->type == PERF_TYPE_RAW || attr->type >= PERF_TYPE_MAX;

	return attr->sample_type & PERF_SAMPLE_DATA_SRC &&
	       ((is_raw && (uint16_t)attr->config == DIRECTION_E_CORE_STORES) ||
		strstr(name, "mem-stores"));
}

/* The data @source of a sample of such an event, put right. */
static inline uint64_t direction_mark_store(uint64_t source)
{
	if (source & PERF_MEM_S(OP, LOAD))
		return (source & ~PERF_MEM_S(OP, LOAD)) | PERF_MEM_S(OP, STORE);
	return source;
}

#endif
