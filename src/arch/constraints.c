/* Which counters and registers each core's events may use. */
#include <stddef.h>

#include "arch/tables.h"

#define ANY_GENERAL LOW_BITS(MAX_GENERAL)

#define MATCH(from, to, bits) .first = (from), .last = (to), .mask = (bits)
#define CODE(code)	      MATCH(code, code, EVENT_CODE_MASK)
#define EVENTS(from, to)      MATCH(from, to, 0xff)
#define EVENT(event)	      EVENTS(event, event)

/* A fixed counter has no edge, threshold or transaction bits. */
#define FIXED_CODE(code) MATCH(code, code, ~CONFIG_ANY_THREAD)

/* PEBS needs those bits clear too, unless a row spells them out. */
#define PLAIN_CODE(config)     MATCH(config, config, EVENT_CODE_MASK | CONFIG_FLAGS)
#define PLAIN_EVENTS(from, to) MATCH(from, to, 0xff | CONFIG_FLAGS)
#define PLAIN_EVENT(event)     PLAIN_EVENTS(event, event)
#define ANY_PLAIN	       PLAIN_EVENTS(0x00, 0xff)

const struct constraint *constraint_find(const struct constraint *table, uint64_t config,
					 uint64_t config1)
{
	for (const struct constraint *row = table; row && row->mask; row++)
		if ((config & row->mask) >= row->first && (config & row->mask) <= row->last &&
		    (!row->config1 || config1 & row->config1))
			return row;
	return NULL;
}

/* ---- Fixed counters ---- */

const struct constraint three_fixed[] = {
	{ FIXED_CODE(0x00c0), .counters = BIT(FIXED(0)) | ANY_GENERAL },
	{ FIXED_CODE(0x003c), .counters = BIT(FIXED(1)) | ANY_GENERAL },
	{ FIXED_CODE(0x0300), .counters = BIT(FIXED(2)) },
	{ 0 },
};

const struct constraint ice_lake_fixed[] = {
	{ FIXED_CODE(0x00c0), .counters = BIT(FIXED(0)) | ANY_GENERAL },
	{ FIXED_CODE(0x01c0), .counters = BIT(FIXED(0)) | ANY_GENERAL },
	{ FIXED_CODE(0x0100), .counters = BIT(FIXED(0)) },
	{ FIXED_CODE(0x003c), .counters = BIT(FIXED(1)) | ANY_GENERAL },
	{ FIXED_CODE(0x0300), .counters = BIT(FIXED(2)) },
	{ FIXED_CODE(0x0400), .counters = BIT(FIXED(3)) },
	{ 0 },
};

const struct constraint golden_cove_fixed[] = {
	{ FIXED_CODE(0x00c0), .counters = BIT(FIXED(0)) | ANY_GENERAL },
	{ FIXED_CODE(0x0100), .counters = BIT(FIXED(0)) },
	{ FIXED_CODE(0x003c), .counters = BIT(FIXED(1)) | ANY_GENERAL },
	{ FIXED_CODE(0x013c), .counters = BIT(FIXED(2)) | ANY_GENERAL },
	{ FIXED_CODE(0x0300), .counters = BIT(FIXED(2)) },
	{ FIXED_CODE(0x0400), .counters = BIT(FIXED(3)) },
	{ 0 },
};

const struct constraint crestmont_fixed[] = {
	{ FIXED_CODE(0x00c0), .counters = BIT(FIXED(0)) | ANY_GENERAL },
	{ FIXED_CODE(0x003c), .counters = BIT(FIXED(1)) | ANY_GENERAL },
	{ FIXED_CODE(0x013c), .counters = BIT(FIXED(2)) | ANY_GENERAL },
	{ FIXED_CODE(0x0300), .counters = BIT(FIXED(2)) },
	{ 0 },
};

const struct constraint skymont_fixed[] = {
	{ FIXED_CODE(0x00c0), .counters = BIT(FIXED(0)) | ANY_GENERAL },
	{ FIXED_CODE(0x003c), .counters = BIT(FIXED(1)) | ANY_GENERAL },
	{ FIXED_CODE(0x013c), .counters = BIT(FIXED(2)) | ANY_GENERAL },
	{ FIXED_CODE(0x0300), .counters = BIT(FIXED(2)) },
	{ FIXED_CODE(0x0073), .counters = BIT(FIXED(4)) | ANY_GENERAL },
	{ FIXED_CODE(0x019c), .counters = BIT(FIXED(5)) | ANY_GENERAL },
	{ FIXED_CODE(0x02c2), .counters = BIT(FIXED(6)) | ANY_GENERAL },
	{ 0 },
};

/* ---- General counters ---- */

const struct constraint sandy_bridge_constraints[] = {
	{ CODE(0x01c0), .counters = 0x2 },
	{ EVENT(0x48), .counters = 0x4 },
	{ CODE(0x02a3), .counters = 0x4 },
	{ CODE(0x06a3), .counters = 0x4 },
	{ EVENT(0xcd), .counters = 0x8 },
	{ CODE(0x04a3), .counters = 0xf },
	{ CODE(0x05a3), .counters = 0xf },
	{ EVENTS(0xd0, 0xd3), .counters = 0xf },
	{ 0 },
};

/* Outstanding requests are counted only by counter 0, and streaming stores only by counter 1. */
const struct constraint knights_landing_values[] = {
	{ CODE(0x01b7), .config1 = BIT(38), .counters = 0x1 },
	{ CODE(0x02b7), .config1 = 0x4900, .counters = 0x2 },
	{ 0 },
};

const struct constraint skylake_constraints[] = {
	{ CODE(0x01c0), .counters = 0x2 },
	{ EVENT(0xc6), .counters = 0xf },
	{ EVENT(0xcd), .counters = 0xf },
	{ EVENTS(0xd0, 0xd2), .counters = 0xf },
	{ 0 },
};

const struct constraint ice_lake_constraints[] = {
	{ CODE(0x04a3), .counters = 0xff },	 { CODE(0x10a3), .counters = 0xff },
	{ CODE(0x14a3), .counters = 0xff },	 { EVENTS(0x03, 0x0a), .counters = 0xf },
	{ EVENTS(0x1f, 0x28), .counters = 0xf }, { EVENT(0x32), .counters = 0xf },
	{ EVENTS(0x48, 0x56), .counters = 0xf }, { EVENTS(0x60, 0x8b), .counters = 0xf },
	{ EVENT(0xa3), .counters = 0xf },	 { EVENTS(0xa8, 0xb0), .counters = 0xf },
	{ EVENTS(0xb7, 0xbd), .counters = 0xf }, { EVENTS(0xd0, 0xe6), .counters = 0xf },
	{ EVENTS(0xef, 0xf4), .counters = 0xf }, { 0 },
};

const struct constraint golden_cove_constraints[] = {
	{ EVENT(0x2e), .counters = 0xff },	 { EVENT(0x3c), .counters = 0xff },
	{ EVENTS(0x01, 0x8f), .counters = 0xf }, { EVENTS(0xd0, 0xdf), .counters = 0xf },
	{ CODE(0x01a3), .counters = 0xf },	 { CODE(0x02a3), .counters = 0xf },
	{ CODE(0x08a3), .counters = 0xf },	 { CODE(0x04a4), .counters = 0x1 },
	{ CODE(0x08a4), .counters = 0x1 },	 { CODE(0x02cd), .counters = 0x1 },
	{ EVENT(0xce), .counters = 0x1 },	 { 0 },
};

const struct constraint lion_cove_constraints[] = {
	{ CODE(0x87d0), .counters = 0x3ff },
	{ EVENT(0x20), .counters = 0xf },
	{ EVENTS(0xd0, 0xdf), .counters = 0xf },
	{ CODE(0x012a), .counters = 0xf },
	{ CODE(0x012b), .counters = 0xf },
	{ CODE(0x00e0), .counters = 0xf },
	{ CODE(0x0148), .counters = 0x4 },
	{ CODE(0x0175), .counters = 0x4 },
	{ CODE(0x08a3), .counters = 0x4 },
	{ CODE(0x0ca3), .counters = 0x4 },
	{ CODE(0x04a4), .counters = 0x1 },
	{ CODE(0x08a4), .counters = 0x1 },
	{ CODE(0x10a4), .counters = 0x8 },
	{ CODE(0x01b1), .counters = 0x8 },
	{ CODE(0x01cd), .counters = 0x3fc },
	{ CODE(0x02cd), .counters = 0x3 },
	{ 0 },
};

/* ---- Precise events ---- */

const struct constraint sandy_bridge_precise[] = {
	{ PLAIN_CODE(0x01c0), .counters = 0x2 },
	{ PLAIN_CODE(0x01cd), .counters = 0x8, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x02cd), .counters = 0x8, .kind = PEBS_PRECISE_STORE },
	{ PLAIN_CODE(0x108001c2), .counters = 0xf },
	{ ANY_PLAIN, .counters = 0xf },
	{ 0 },
};

const struct constraint knights_landing_precise[] = {
	{ PLAIN_CODE(0x108000c0), .counters = 0x1 },
	{ ANY_PLAIN, .counters = 0x1 },
	{ 0 },
};

const struct constraint skylake_precise[] = {
	{ PLAIN_CODE(0x01c0), .counters = 0x2 },
	{ PLAIN_CODE(0x108001c0), .counters = 0x2 },
	{ PLAIN_CODE(0x01cd), .counters = 0xf, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x11d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x21d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x41d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x81d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_EVENTS(0xd1, 0xd3), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x12d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x22d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x42d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x82d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x108000c0), .counters = 0xf },
	{ ANY_PLAIN, .counters = 0xf },
	{ 0 },
};

const struct constraint ice_lake_precise[] = {
	{ PLAIN_CODE(0x01c0), .counters = BIT(FIXED(0)) },
	{ PLAIN_CODE(0x01cd), .counters = 0xff, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x11d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x21d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x41d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x81d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_EVENTS(0xd1, 0xd4), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x12d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x42d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x82d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_EVENT(0xd0), .counters = 0xf },
	{ 0 },
};

const struct constraint golden_cove_precise[] = {
	{ PLAIN_EVENT(0xc0), .counters = 0xfe },
	{ PLAIN_CODE(0x01cd), .counters = 0xfe, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x02cd), .counters = 0x1, .kind = PEBS_STORE_LATENCY },
	{ PLAIN_CODE(0x11d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x21d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x41d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x81d0), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_EVENTS(0xd1, 0xd4), .counters = 0xf, .kind = PEBS_LOAD_ADDRESS },
	{ PLAIN_CODE(0x12d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x42d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_CODE(0x82d0), .counters = 0xf, .kind = PEBS_STORE_ADDRESS },
	{ PLAIN_EVENT(0xd0), .counters = 0xf },
	{ 0 },
};

const struct constraint lion_cove_precise[] = {
	{ PLAIN_CODE(0x012a), .counters = 0x1 },
	{ PLAIN_CODE(0x012b), .counters = 0x1 },
	{ PLAIN_CODE(0x01cd), .counters = 0x3fc, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x02cd), .counters = 0x3, .kind = PEBS_STORE_LATENCY },
	{ 0 },
};

const struct constraint crestmont_precise[] = {
	{ PLAIN_CODE(0x05d0), .counters = 0x3, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x06d0), .counters = 0xff, .kind = PEBS_STORE_LATENCY },
	{ 0 },
};

const struct constraint darkmont_precise[] = {
	{ PLAIN_CODE(0x05d0), .counters = 0xff, .kind = PEBS_LOAD_LATENCY },
	{ PLAIN_CODE(0x06d0), .counters = 0xff, .kind = PEBS_STORE_LATENCY },
	{ 0 },
};

/* ---- Shared registers ---- */

const struct extra_register sandy_bridge_registers[] = {
	{ 0x01b7, SHARED_OFFCORE_0, 0x3f807f8fff },
	{ 0x01bb, SHARED_OFFCORE_1, 0x3f807f8fff },
	{ 0x01cd, SHARED_LOAD_LATENCY, 0xffff },
	{ 0 },
};

const struct extra_register knights_landing_registers[] = {
	{ 0x01b7, SHARED_OFFCORE_0, 0x799ffbb6e7 },
	{ 0x02b7, SHARED_OFFCORE_1, 0x399ffbffe7 },
	{ 0 },
};

const struct extra_register skylake_registers[] = {
	{ 0x01b7, SHARED_OFFCORE_0, 0x3fffff8fff },
	{ 0x01bb, SHARED_OFFCORE_1, 0x3fffff8fff },
	{ 0x01cd, SHARED_LOAD_LATENCY, 0xffff },
	{ 0x01c6, SHARED_FRONTEND, 0x7fff17 },
	{ 0 },
};

const struct extra_register ice_lake_registers[] = {
	{ 0x01b7, SHARED_OFFCORE_0, 0x3fffffbfff },
	{ 0x01bb, SHARED_OFFCORE_1, 0x3fffffbfff },
	{ 0x01cd, SHARED_LOAD_LATENCY, 0xffff },
	{ 0x01c6, SHARED_FRONTEND, 0x7fff17 },
	{ 0 },
};

const struct extra_register golden_cove_registers[] = {
	{ 0x012a, SHARED_OFFCORE_0, 0x3fffffffff },
	{ 0x012b, SHARED_OFFCORE_1, 0x3fffffffff },
	{ 0x01cd, SHARED_LOAD_LATENCY, 0xffff },
	{ 0x01c6, SHARED_FRONTEND, 0x7fff1f },
	{ 0x40ad, SHARED_FRONTEND, 0x7 },
	{ 0x04c2, SHARED_FRONTEND, 0x8 },
	{ 0 },
};

const struct extra_register redwood_cove_registers[] = {
	{ 0x012a, SHARED_OFFCORE_0, 0x3fffffffff }, { 0x012b, SHARED_OFFCORE_1, 0x3fffffffff },
	{ 0x01cd, SHARED_LOAD_LATENCY, 0xffff },    { 0x02c6, SHARED_FRONTEND, 0x9 },
	{ 0x03c6, SHARED_FRONTEND, 0x7fff1f },	    { 0x40ad, SHARED_FRONTEND, 0x7 },
	{ 0x04c2, SHARED_FRONTEND, 0x8 },	    { 0 },
};

const struct extra_register lion_cove_registers[] = {
	{ 0x012a, SHARED_OFFCORE_0, 0xfffffffffff },
	{ 0x012b, SHARED_OFFCORE_1, 0xfffffffffff },
	{ 0x01cd, SHARED_LOAD_LATENCY, 0xffff },
	{ 0x02c6, SHARED_FRONTEND, 0x9 },
	{ 0x03c6, SHARED_FRONTEND, 0x7fff1f },
	{ 0x40ad, SHARED_FRONTEND, 0xf },
	{ 0x04c2, SHARED_FRONTEND, 0x8 },
	{ 0 },
};

const struct extra_register crestmont_registers[] = {
	{ 0x01b7, SHARED_OFFCORE_0, 0x800ff3ffffffffff },
	{ 0x02b7, SHARED_OFFCORE_1, 0xff3ffffffffff },
	{ 0x05d0, SHARED_LOAD_LATENCY, 0xffff },
	{ 0x0127, SHARED_SNOOP_0, UINT64_MAX },
	{ 0x0227, SHARED_SNOOP_1, UINT64_MAX },
	{ 0 },
};
