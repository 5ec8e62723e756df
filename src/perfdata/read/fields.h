/* The fields of a sample, and those that end every other record of the kernel's. */
#ifndef SKIDLESS_PERFDATA_READ_FIELDS_H
#define SKIDLESS_PERFDATA_READ_FIELDS_H

#include "perfdata/read/description.h"

/*
 * Fills in all that the record itself says. @sample is zero, or as the last call left it. Returns
 * NULL, or what is wrong with the record.
 */
const char *fields_read_sample(const struct file_description *description,
			       const struct perf_event_header *record,
			       struct recorded_sample *sample);
/* Only its time, or 0. */
uint64_t fields_sample_time(const struct file_description *description,
			    const struct perf_event_header *record);
struct recorded_reading fields_reading(const struct file_description *description,
				       const struct recorded_sample *sample, size_t index);

/* Whether records that are not samples have times. There is at least one event. */
bool fields_have_times(const struct file_description *description);

struct trailer {
	uint64_t time;
	uint32_t tid;
};

/* What ends such a record. A field that it lacks is 0. */
struct trailer fields_trailer(const struct file_description *description,
			      const struct perf_event_header *record);

#endif
