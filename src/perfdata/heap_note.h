/*
 * The heap block in which a sample's data address lies. It travels as the sample's PERF_SAMPLE_RAW
 * bytes, which stock tools pass over. A sample in no block has four zero bytes there.
 */
#ifndef SKIDLESS_PERFDATA_HEAP_NOTE_H
#define SKIDLESS_PERFDATA_HEAP_NOTE_H

#include <stdint.h>

#define HEAP_NOTE_MAGIC 0x31626873 /* "shb1" */

struct __attribute__((packed)) heap_note {
	uint32_t magic;
	uint64_t start, size;
	uint64_t caller; /* the return address of the call that allocated it */
};

#endif
