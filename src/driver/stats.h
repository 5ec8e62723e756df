/* What sampling has cost a driver so far. */
#ifndef SKIDLESS_DRIVER_STATS_H
#define SKIDLESS_DRIVER_STATS_H

#include <stdint.h>

struct driver_stats {
	uint64_t pmis;
	uint64_t pebs_records;
	uint64_t pebs_bytes;
	uint64_t drains; /* times that the PEBS buffer was emptied of at least one record */
	uint64_t msr_reads;
	uint64_t msr_writes;
	uint64_t lost; /* overflows that left no sample */
};

#endif
