/* A row for each CPU. Encodings are those that Linux 6.12 gives perf's names. */
#include "events/vocabulary.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"

/* clang-format off */
#define RETIRED_ACCESSES \
	[L1D_LOADS] = { 0x81d0, 0 }, [L1D_STORES] = { 0x82d0, 0 }, \
	[DTLB_LOADS] = { 0x81d0, 0 }, [DTLB_STORES] = { 0x82d0, 0 }

#define SKYLAKE_EVENTS \
	RETIRED_ACCESSES, \
	[L1D_LOAD_MISSES] = { 0x0151, 0 }, \
	[L1I_LOAD_MISSES] = { 0x0283, 0 }, \
	[LLC_LOADS] = { 0x01b7, 0x3fc0010001 }, \
	[LLC_LOAD_MISSES] = { 0x01b7, 0x3ffc020001 }, \
	[LLC_STORES] = { 0x01b7, 0x3fc0010002 }, \
	[LLC_STORE_MISSES] = { 0x01b7, 0x3ffc020002 }, \
	[DTLB_LOAD_MISSES] = { 0x0e08, 0 }, \
	[DTLB_STORE_MISSES] = { 0x0e49, 0 }, \
	[ITLB_LOAD_MISSES] = { 0x0e85, 0 }
/* clang-format on */

static const struct core_encoding sandy_bridge[NR_CORE_EVENTS] = {
	[L1D_LOADS] = { 0xf1d0, 0 },
	[L1D_LOAD_MISSES] = { 0x0151, 0 },
	[L1D_STORES] = { 0xf2d0, 0 },
	[L1D_STORE_MISSES] = { 0x0851, 0 },
	[L1I_LOAD_MISSES] = { 0x0280, 0 },
	[LLC_LOADS] = { 0x01b7, 0x10081 },
	[LLC_LOAD_MISSES] = { 0x01b7, 0x3fffc00081 },
	[LLC_STORES] = { 0x01b7, 0x10102 },
	[LLC_STORE_MISSES] = { 0x01b7, 0x3fffc00102 },
	[DTLB_LOADS] = { 0x81d0, 0 },
	[DTLB_LOAD_MISSES] = { 0x0108, 0 },
	[DTLB_STORES] = { 0x82d0, 0 },
	[DTLB_STORE_MISSES] = { 0x0149, 0 },
	[ITLB_LOADS] = { 0x1085, 0 },
	[ITLB_LOAD_MISSES] = { 0x0185, 0 },
	[STALLED_FRONTEND] = { 0x0180010e, 0 },
	[STALLED_BACKEND] = { 0x018001b1, 0 },
};

static const struct core_encoding knights_landing[NR_CORE_EVENTS] = {
	[L1D_LOAD_MISSES] = { 0x0104, 0 },   [L1I_LOADS] = { 0x0380, 0 },
	[L1I_LOAD_MISSES] = { 0x0280, 0 },   [LLC_LOADS] = { 0x01b7, 0x10001 },
	[LLC_STORES] = { 0x01b7, 0x10002 },  [LLC_STORE_MISSES] = { 0x01b7, 0x3f81f80002 },
	[DTLB_LOAD_MISSES] = { 0x0804, 0 },  [ITLB_LOADS] = { 0x00c0, 0 },
	[ITLB_LOAD_MISSES] = { 0x40205, 0 },
};

static const struct core_encoding skylake[NR_CORE_EVENTS] = {
	SKYLAKE_EVENTS,
	[ITLB_LOADS] = { 0x2085, 0 },
};

static const struct core_encoding ice_lake[NR_CORE_EVENTS] = {
	SKYLAKE_EVENTS,
};

/* Linux keeps these for the later P-cores. */
static const struct core_encoding golden_cove[NR_CORE_EVENTS] = {
	RETIRED_ACCESSES,
	[L1D_LOAD_MISSES] = { 0xe124, 0 },
	[L1I_LOAD_MISSES] = { 0xe424, 0 },
	[LLC_LOADS] = { 0x012a, 0x10001 },
	[LLC_LOAD_MISSES] = { 0x012a, 0x3fbfc00001 },
	[LLC_STORES] = { 0x012a, 0x3f3ffc0002 },
	[LLC_STORE_MISSES] = { 0x012a, 0x3f3fc00002 },
	[DTLB_LOAD_MISSES] = { 0x0e12, 0 },
	[DTLB_STORE_MISSES] = { 0x0e13, 0 },
	[ITLB_LOAD_MISSES] = { 0x0e11, 0 },
};

static const struct core_encoding e_cores[NR_CORE_EVENTS] = {
	RETIRED_ACCESSES,
	[L1I_LOADS] = { 0x0380, 0 },
	[L1I_LOAD_MISSES] = { 0x0280, 0 },
	[LLC_LOADS] = { 0x01b7, 0x10001 },
	[LLC_LOAD_MISSES] = { 0x01b7, 0x3f04000001 },
	[LLC_STORES] = { 0x01b7, 0x10002 },
	[LLC_STORE_MISSES] = { 0x01b7, 0x3f04000002 },
	[DTLB_LOAD_MISSES] = { 0x0e08, 0 },
	[DTLB_STORE_MISSES] = { 0x0e49, 0 },
	[ITLB_LOAD_MISSES] = { 0x0481, 0 },
};

static const struct vocabulary vocabularies[] = {
	{ "snb", "sandybridge", "snb", sandy_bridge },
	{ "knl", "knightslanding", "knl", knights_landing },
	{ "skx", "skylakex", "skx", skylake },
	{ "icx", "icelakex", "icx", ice_lake },
	{ "spr", "sapphirerapids", "spr", golden_cove },
	{ "gnr", "graniterapids", NULL, golden_cove },
	{ "srf", "sierraforest", NULL, e_cores },
	{ "lnl", "lunarlake_lioncove", NULL, golden_cove },
	{ "lnl-e", "lunarlake_skymont", NULL, e_cores },
	{ "ptl", "pantherlake_cougarcove", NULL, golden_cove },
	{ "ptl-e", "pantherlake_darkmont", NULL, e_cores },
	{ "cwf", "clearwaterforest", NULL, e_cores },
};

const struct vocabulary *vocabulary_of(const struct cpu *cpu)
{
	size_t i = 0;

	while (strcmp(vocabularies[i].cpu, cpu->name) != 0) {
		i++;
		assert(i < ARRAY_SIZE(vocabularies));
	}
	return &vocabularies[i];
}
