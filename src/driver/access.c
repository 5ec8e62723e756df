/* Gives each raw data source the value that readers of perf.data know from Linux. */
#include "driver/access.h"

/* The fields of perf's data_src, which are an ABI. */
#define OPERATION(value) ((uint64_t)(value) << 0)
#define LEVEL(value)	 ((uint64_t)(value) << 5)
#define SNOOP(value)	 ((uint64_t)(value) << 19)
#define LOCK(value)	 ((uint64_t)(value) << 24)
#define TLB(value)	 ((uint64_t)(value) << 26)
#define NUMBER(value)	 ((uint64_t)(value) << 33)
#define BLOCK(value)	 ((uint64_t)(value) << 40)
#define REMOTE		 BIT(37)
#define FORWARDED	 BIT(38)

enum {
	UNKNOWN = 1,
	HIT = 2,
	MISS = 4
}; /* of a level or a TLB; UNKNOWN of all but a number */
enum {
	LOAD = 2,
	STORE = 4
};
enum {
	LOCKED = 2
};
enum {
	BY_DATA = 2,
	BY_ADDRESS = 4
};
enum {
	TLB_L1 = 0x8,
	TLB_L2 = 0x10
};

#define NO_SNOOP   SNOOP(0x2)
#define SNOOP_HIT  SNOOP(0x4)
#define SNOOP_MISS SNOOP(0x8)
#define SNOOP_HITM SNOOP(0x10)

#define LEVEL_L1 0x8
#define LEVEL_L3 0x40

#define FROM(level, number) (LEVEL(HIT | (level)) | NUMBER(number))
#define L1		    FROM(LEVEL_L1, 1)
#define FILL_BUFFER	    FROM(0x10, 12)
#define L2		    FROM(0x20, 2)
#define L2_MISS_BUFFER	    FROM(0, 5)
#define L3		    FROM(LEVEL_L3, 3)
#define MEMORY_SIDE_CACHE   FROM(0, 6)
#define RAM		    FROM(0x80, 13)
#define PERSISTENT	    FROM(0, 14)
#define REMOTE_L3	    (FROM(0x400, 3) | REMOTE)
#define REMOTE_CACHE	    (FROM(0, 11) | REMOTE)
#define REMOTE_RAM	    (FROM(0, 13) | REMOTE)
#define NO_NUMBER	    15
#define L3_MISS		    (LEVEL(MISS) | NUMBER(3) | SNOOP(UNKNOWN))
#define NOWHERE		    (NUMBER(NO_NUMBER) | SNOOP(UNKNOWN))
#define UNDESCRIBED	    (NOWHERE | LOCK(UNKNOWN) | TLB(UNKNOWN))

#define NR_CODES 0x12

/* clang-format off */
#define COMMON_CODES \
	[0x0] = L3_MISS, [0x1] = L1 | NO_SNOOP, [0x2] = FILL_BUFFER | NO_SNOOP, \
	[0x3] = L2 | NO_SNOOP, [0x4] = L3 | NO_SNOOP, [0x5] = L3 | SNOOP_MISS, \
	[0x6] = L3 | SNOOP_HIT, [0xe] = FROM(0x1000, NO_NUMBER) | NO_SNOOP, \
	[0xf] = FROM(0x2000, NO_NUMBER) | NO_SNOOP
/* clang-format on */

static const uint64_t sources[][NR_CODES] = {
	[CODES_SANDY_BRIDGE] = {
		COMMON_CODES,
		[0x7] = L3 | SNOOP_HITM,
		[0x8] = REMOTE_L3 | SNOOP_HIT,
		[0x9] = REMOTE_L3 | SNOOP_HITM,
		[0xa] = RAM | SNOOP_HIT,
		[0xb] = FROM(0x100, 3) | REMOTE | SNOOP_HIT,
		[0xc] = RAM | NO_SNOOP | SNOOP_MISS,
		[0xd] = REMOTE_RAM | LEVEL(0x100) | NO_SNOOP | SNOOP_MISS,
	},
	[CODES_SKYLAKE_SERVER] = {
		COMMON_CODES,
		[0x7] = L3 | SNOOP_HITM,
		[0x8] = PERSISTENT | SNOOP_HIT,
		[0x9] = PERSISTENT | REMOTE | SNOOP_HIT,
		[0xa] = RAM | SNOOP_HIT,
		[0xb] = REMOTE_RAM | NO_SNOOP,
		[0xc] = REMOTE_CACHE | FORWARDED,
		[0xd] = REMOTE_CACHE | SNOOP_HITM,
	},
	[CODES_CRESTMONT] = {
		COMMON_CODES,
		[0x7] = L3 | FORWARDED,
		[0x8] = L3 | SNOOP_HITM,
		[0x9] = REMOTE_L3 | SNOOP_HITM,
		[0xa] = RAM | NO_SNOOP,
		[0xb] = REMOTE_RAM | NO_SNOOP,
		[0xc] = REMOTE_RAM | FORWARDED,
		[0xd] = REMOTE_RAM | SNOOP_HITM,
	},
	[CODES_LION_COVE] = {
		[0x0] = L3_MISS,
		[0x1] = L1 | NO_SNOOP,
		[0x2] = L1 | NO_SNOOP,
		[0x3] = FILL_BUFFER | NO_SNOOP,
		[0x5] = L2 | NO_SNOOP,
		[0x6] = L2_MISS_BUFFER | NO_SNOOP,
		[0x8] = L3 | NO_SNOOP,
		[0xc] = L3 | FORWARDED,
		[0xd] = L3 | SNOOP_HITM,
		[0xf] = LEVEL(MISS | LEVEL_L3) | NUMBER(3) | SNOOP_HITM,
		[0x10] = MEMORY_SIDE_CACHE | NO_SNOOP,
		[0x11] = RAM | NO_SNOOP,
	},
};

static uint64_t lock_of(const struct source_format *format, uint64_t raw)
{
	return raw & format->locked ? LOCK(LOCKED) : 0;
}

static uint64_t timed_source(const struct source_format *format, bool is_store, uint64_t raw)
{
	unsigned code = raw & format->code_mask;
	uint64_t place = code < NR_CODES ? sources[format->codes][code] : 0;
	unsigned blocks = (raw & format->blocked_by_data ? BY_DATA : 0) |
			  (raw & format->blocked_by_address ? BY_ADDRESS : 0);

	if (!blocks || (is_store && !format->stores_block))
		blocks = UNKNOWN;
	return OPERATION(is_store ? STORE : LOAD) | (place ?: NOWHERE) | lock_of(format, raw) |
	       TLB(raw & format->stlb_miss ? MISS | TLB_L2 : HIT | TLB_L1 | TLB_L2) | BLOCK(blocks);
}

static uint64_t data_source(const struct source_format *format, enum pebs_kind kind, uint64_t raw)
{
	uint64_t store = OPERATION(STORE) | LEVEL(LEVEL_L1 | (raw & STORE_HIT_L1 ? HIT : MISS));

	if (pebs_has_latency(kind))
		return timed_source(format, kind == PEBS_STORE_LATENCY, raw);
	if (kind == PEBS_PRECISE_STORE)
		return store | SNOOP(UNKNOWN) | lock_of(format, raw) |
		       TLB(TLB_L2 | (raw & format->stlb_miss ? MISS : HIT));
	if (kind == PEBS_STORE_ADDRESS)
		return store | UNDESCRIBED;
	return OPERATION(kind == PEBS_LOAD_ADDRESS ? LOAD : UNKNOWN) | LEVEL(UNKNOWN) | UNDESCRIBED;
}

struct driver_access access_convert(const struct cpu *cpu, enum pebs_kind kind,
				    const struct pebs_memory *memory, uint16_t retire_latency)
{
	bool is_adaptive = cpu->pebs_format >= PEBS_FORMAT_ADAPTIVE;
	struct driver_access access = {
		.address = memory->address,
		.data_source = data_source(cpu->sources, kind, memory->source),
		.latency = memory->latency,
		.retire_latency = cpu->has_retire_latency ? retire_latency : 0,
	};

	if (cpu->sources && cpu->sources->has_two_latencies) {
		access.instruction_latency = memory->latency;
		access.latency = (uint16_t)(memory->latency >> CACHE_LATENCY_SHIFT);
	}
	/* The low half of that word is the cycles of an aborted transaction. */
	if (is_adaptive ? !access.latency : kind != PEBS_LOAD_LATENCY)
		access.latency = memory->transaction;
	return access;
}
