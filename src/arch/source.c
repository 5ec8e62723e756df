/* Each core's layout of the data source and latency words. */
#include "arch/tables.h"

#define BIG_CORE                                                                              \
	.code_mask = 0xf, .supplied[FROM_L1] = 0x1, .supplied[FROM_L2] = 0x3,                 \
	.supplied[FROM_L3] = 0x4, .supplied[FROM_SHARER] = 0x6, .supplied[FROM_WRITER] = 0x7, \
	.stlb_miss = BIT(4), .locked = BIT(5)

const struct source_format sandy_bridge_sources = {
	BIG_CORE,
	.codes = CODES_SANDY_BRIDGE,
	.supplied[FROM_MEMORY] = 0xc,
};

const struct source_format skylake_sources = {
	BIG_CORE,
	.codes = CODES_SKYLAKE_SERVER,
	.supplied[FROM_MEMORY] = 0xa,
};

const struct source_format golden_cove_sources = {
	BIG_CORE,
	.codes = CODES_SKYLAKE_SERVER,
	.supplied[FROM_MEMORY] = 0xa,
	.blocked_by_data = BIT(6),
	.blocked_by_address = BIT(7),
	.has_two_latencies = true,
};

const struct source_format crestmont_sources = {
	.codes = CODES_CRESTMONT,
	.code_mask = 0xf,
	.supplied[FROM_L1] = 0x1,
	.supplied[FROM_L2] = 0x3,
	.supplied[FROM_L3] = 0x4,
	.supplied[FROM_SHARER] = 0x6,
	.supplied[FROM_WRITER] = 0x8,
	.supplied[FROM_MEMORY] = 0xa,
	.locked = BIT(5),
	.stlb_miss = BIT(6),
	.blocked_by_data = BIT(7),
	.stores_block = true,
	.has_two_latencies = true,
};

const struct source_format lion_cove_sources = {
	.codes = CODES_LION_COVE,
	.code_mask = 0xff,
	.supplied[FROM_L1] = 0x1,
	.supplied[FROM_L2] = 0x5,
	.supplied[FROM_L3] = 0x8,
	.supplied[FROM_SHARER] = 0xc,
	.supplied[FROM_WRITER] = 0xd,
	.supplied[FROM_MEMORY] = 0x11,
	.stlb_miss = BIT(10),
	.locked = BIT(11),
	.blocked_by_data = BIT(12),
	.blocked_by_address = BIT(13),
	.stores_block = true,
	.has_two_latencies = true,
};

uint64_t source_encode(const struct cpu *cpu, enum pebs_kind kind, unsigned facts)
{
	const struct source_format *format = cpu->sources;
	unsigned hit = facts & ACCESS_L1 ? STORE_HIT_L1 : 0;

	if (kind == PEBS_PLAIN || kind == PEBS_LOAD_ADDRESS)
		return 0;
	if (kind == PEBS_STORE_ADDRESS)
		return hit;
	return (kind == PEBS_PRECISE_STORE ? hit : format->supplied[supplier_of(facts)]) |
	       (facts & ACCESS_STLB_MISS ? format->stlb_miss : 0) |
	       (facts & ACCESS_LOCKED ? format->locked : 0);
}

/* The model's instructions wait for nothing but the cache, so the two latencies are equal. */
uint64_t latency_encode(const struct cpu *cpu, enum pebs_kind kind, unsigned cycles)
{
	uint64_t latency = cycles < UINT16_MAX ? cycles : UINT16_MAX;

	if (!pebs_has_latency(kind))
		return 0;
	return cpu->sources->has_two_latencies ? latency << CACHE_LATENCY_SHIFT | latency : latency;
}
