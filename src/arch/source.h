/* The data source and latency words of PEBS records (Intel SDM vol. 3B). */
#ifndef SKIDLESS_ARCH_SOURCE_H
#define SKIDLESS_ARCH_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/constraint.h"
#include "arch/memory.h"

struct cpu;

/* Which table gives the meaning of a source code. */
enum source_codes {
	CODES_SANDY_BRIDGE,
	CODES_SKYLAKE_SERVER,
	CODES_CRESTMONT,
	CODES_LION_COVE,
};

struct source_format {
	enum source_codes codes;
	uint8_t code_mask;
	uint8_t supplied[NR_SUPPLIERS]; /* the codes that the model gives */
	uint16_t stlb_miss, locked, blocked_by_data, blocked_by_address; /* a bit each, or 0 */
	bool stores_block;						 /* as loads do */
	bool has_two_latencies; /* the instruction's in bits 15:0, the cache's in 47:32 */
};

#define STORE_HIT_L1	    0x1 /* of PEBS_PRECISE_STORE and PEBS_STORE_ADDRESS */
#define CACHE_LATENCY_SHIFT 32

/* The fields of a PEBS record for an access with @facts (enum access_fact) that took @cycles. */
uint64_t source_encode(const struct cpu *cpu, enum pebs_kind kind, unsigned facts);
uint64_t latency_encode(const struct cpu *cpu, enum pebs_kind kind, unsigned cycles);

static inline bool pebs_has_latency(enum pebs_kind kind)
{
	return kind == PEBS_LOAD_LATENCY || kind == PEBS_STORE_LATENCY;
}

#endif
