/* Reads PEBS records of any format. It trusts nothing in them. */
#ifndef SKIDLESS_DRIVER_RECORD_H
#define SKIDLESS_DRIVER_RECORD_H

#include <stdbool.h>
#include <stddef.h>

#include "arch/pebs.h"

enum record_status {
	RECORD_OK,
	RECORD_END, /* no bytes, or the size of 0 that ends architectural records; @size is any
		       filler before */
	RECORD_TRUNCATED,
	RECORD_BAD_SIZE,   /* it is not that of the groups that the record names */
	RECORD_BAD_GROUPS, /* reserved, unsupported or repeated ones, or no basic one */
};

/* What a record lacks is 0 or NULL. Pointers lead into the bytes that were read. */
struct record {
	size_t size; /* of all its fragments */
	unsigned fragments;
	bool has_ip, has_counters, has_tsc, has_retire_latency, has_memory, has_registers;

	uint64_t ip;	   /* of the instruction that caused it */
	uint64_t counters; /* before PEBS_FORMAT_TSC, a copy of the global status */
	uint64_t tsc;
	uint16_t retire_latency; /* adaptive records have 0 on a CPU that does not measure it */
	struct pebs_memory memory;
	const struct pebs_xmm *xmm;
	const struct lbr_entry *lbr; /* newest first */
	unsigned nr_lbr;
	const struct pebs_snapshot *snapshot;
	struct pebs_registers registers; /* not cleared: see @has_registers */
};

/* Reads the first record of the @size bytes at @bytes, which are aligned to 8. */
enum record_status record_read(struct record *record, enum pebs_format format, const void *bytes,
			       size_t size);

#endif
