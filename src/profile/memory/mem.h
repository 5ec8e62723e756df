/* Adds up the loads and stores of a recording, in tables by any keys and in a histogram. */
#ifndef SKIDLESS_PROFILE_MEMORY_MEM_H
#define SKIDLESS_PROFILE_MEMORY_MEM_H

#include "profile/memory/data_source.h"
#include "symbols/recorded/resolver.h"

enum mem_key {
	MEM_LEVEL,
	MEM_FUNCTION,
	MEM_LINE,
	MEM_OBJECT,
	MEM_FIELD, /* a table by this alone has only variables */
	MEM_LIBRARY,
	MEM_THREAD,
	MEM_SNOOP,
	MEM_TLB,
	MEM_LOCKED,
	NR_MEM_KEYS,
};

#define MEM_MAX_GROUPINGS 5
/* Bucket 0 has latency 0 and bucket n those from 2^(n-1) up. The last has no end. */
#define MEM_NR_BUCKETS 18

struct mem_grouping {
	enum mem_key keys[NR_MEM_KEYS];
	size_t nr_keys;
};

struct mem_counts {
	uint64_t samples;
	uint64_t accesses; /* the sum of the periods */
	uint64_t weight;   /* the sum of the latencies, in cycles */
	uint64_t cost;	   /* the same, but as in perf a sample without one counts 1 */
};

struct mem_row {
	const char *key[NR_MEM_KEYS]; /* the values of its grouping's keys, in their order */
	struct mem_counts counts;
};

struct mem_operation {
	struct mem_counts total;
	struct table tables[MEM_MAX_GROUPINGS]; /* of struct mem_row, costliest first */
	uint64_t histogram[MEM_NR_BUCKETS];	/* of samples */
};

struct mem_report {
	const struct mem_grouping *groupings;
	size_t nr_groupings;
	uint64_t samples; /* of any kind */
	struct mem_operation operations[NR_DATA_OPERATIONS];
};

/* Makes one pass over the resolver's recording. The report's strings are the resolver's. */
void mem_report_build(struct mem_report *report, struct resolver *resolver,
		      const struct mem_grouping *groupings, size_t nr_groupings);
void mem_report_free(struct mem_report *report);

#endif
