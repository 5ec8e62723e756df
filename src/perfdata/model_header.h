/* What the file of a modelled run says about itself. */
#ifndef SKIDLESS_PERFDATA_MODEL_HEADER_H
#define SKIDLESS_PERFDATA_MODEL_HEADER_H

#include "perfdata/header.h"
#include "perfdata/writer.h"

/* The fields of the samples of @event. */
static inline uint64_t header_sample_type(const struct perfdata_info *info, size_t event)
{
	return PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
	       PERF_SAMPLE_PERIOD | info->fields |
	       (info->events[event].reads_group ? PERF_SAMPLE_READ : 0);
}

/* The events that @leader leads, itself included; 0 if it leads none. */
size_t header_group_size(const struct perfdata_info *info, size_t leader);

/* What records call an event. Readers take 0 to mean none. */
static inline uint64_t header_event_id(size_t event)
{
	return event + 1;
}

/* What the counts of a series call it: perf subtracts from each count the last with the same ID. */
static inline uint64_t header_count_id(const struct perfdata_info *info, size_t event,
				       uint64_t series)
{
	return series * info->nr_events + header_event_id(event);
}

/* As header_size() and header_write(). */
uint64_t model_header_size(const struct perfdata_info *info);
uint64_t model_header_write(struct output *output, const struct perfdata_info *info,
			    struct build_ids *build_ids, uint64_t nr_series, uint64_t data_end);

#endif
