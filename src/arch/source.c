/* Each core's layout of the data source and latency words. */
#include "arch/tables.h"

#define BIG_CORE                                                                                \
	.code_mask = 0xf, .l1 = 0x1, .l2 = 0x3, .l3 = 0x4, .snoop_hit = 0x6, .snoop_hitm = 0x7, \
	.stlb_miss = BIT(4), .locked = BIT(5)

const struct source_format sandy_bridge_sources = {
	BIG_CORE,
	.codes = CODES_SANDY_BRIDGE,
	.memory = 0xc,
};

const struct source_format skylake_sources = {
	BIG_CORE,
	.codes = CODES_SKYLAKE_SERVER,
	.memory = 0xa,
};

const struct source_format golden_cove_sources = {
	BIG_CORE,
	.codes = CODES_SKYLAKE_SERVER,
	.memory = 0xa,
	.blocked_by_data = BIT(6),
	.blocked_by_address = BIT(7),
	.has_two_latencies = true,
};

const struct source_format crestmont_sources = {
	.codes = CODES_CRESTMONT,
	.code_mask = 0xf,
	.l1 = 0x1,
	.l2 = 0x3,
	.l3 = 0x4,
	.snoop_hit = 0x6,
	.snoop_hitm = 0x8,
	.memory = 0xa,
	.locked = BIT(5),
	.stlb_miss = BIT(6),
	.blocked_by_data = BIT(7),
	.stores_block = true,
	.has_two_latencies = true,
};

const struct source_format lion_cove_sources = {
	.codes = CODES_LION_COVE,
	.code_mask = 0xff,
	.l1 = 0x1,
	.l2 = 0x5,
	.l3 = 0x8,
	.snoop_hit = 0xc,
	.snoop_hitm = 0xd,
	.memory = 0x11,
	.stlb_miss = BIT(10),
	.locked = BIT(11),
	.blocked_by_data = BIT(12),
	.blocked_by_address = BIT(13),
	.stores_block = true,
	.has_two_latencies = true,
};

static unsigned code_of(const struct source_format *format, unsigned facts)
{
	if (facts & ACCESS_L1)
		return format->l1;
	if (facts & ACCESS_L2)
		return format->l2;
	if (facts & ACCESS_MEMORY)
		return format->memory;
	if (facts & ACCESS_SNOOP_HITM)
		return format->snoop_hitm;
	return facts & ACCESS_SNOOP_HIT ? format->snoop_hit : format->l3;
}

uint64_t source_encode(const struct cpu *cpu, enum pebs_kind kind, unsigned facts)
{
	const struct source_format *format = cpu->sources;
	unsigned hit = facts & ACCESS_L1 ? STORE_HIT_L1 : 0;

	if (kind == PEBS_PLAIN || kind == PEBS_LOAD_ADDRESS)
		return 0;
	if (kind == PEBS_STORE_ADDRESS)
		return hit;
	return (kind == PEBS_PRECISE_STORE ? hit : code_of(format, facts)) |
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
