/* What CPUID says at each level, and whether the host can keep those promises. */
#include "engine/isa.h"

#include <cpuid.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define LEAF_SIGNATURE 0x1
#define LEAF_CACHES    0x4
#define LEAF_FEATURES  0x7
#define LEAF_TOPOLOGY  0xb
#define LEAF_XSAVE     0xd
#define LEAF_EXTENDED  0x80000001
#define LEAF_BRAND     0x80000002
#define BRAND_LEAVES   3

#define FIRST_XSAVE_COMPONENT 2	   /* x87 and SSE have no subleaf */
#define COMMON_XSAVE_SIZE     2696 /* Intel's layout, up to the protection keys */
#define LINE_SIZE	      64

/* The signatures are those of Nehalem, Haswell and Skylake-SP, the first of Intel's at each. */
const struct isa isas[] = {
	{ .name = "x86-64-v2", .level = 2, .signature = 0x106a5, .xcr0 = 0x03 },
	{ .name = "x86-64-v3", .level = 3, .signature = 0x306c3, .xcr0 = 0x07 },
	{ .name = "x86-64-v4", .level = 4, .signature = 0x50654, .xcr0 = 0xe7 },
	{ 0 },
};

static const struct feature {
	const char *name;
	unsigned level;
	uint32_t leaf;
	enum isa_register reg;
	unsigned bit;
} features[] = {
	{ "FPU", 1, LEAF_SIGNATURE, ISA_EDX, 0 },
	{ "TSC", 1, LEAF_SIGNATURE, ISA_EDX, 4 },
	{ "CMPXCHG8B", 1, LEAF_SIGNATURE, ISA_EDX, 8 },
	{ "CMOV", 1, LEAF_SIGNATURE, ISA_EDX, 15 },
	{ "CLFLUSH", 1, LEAF_SIGNATURE, ISA_EDX, 19 },
	{ "MMX", 1, LEAF_SIGNATURE, ISA_EDX, 23 },
	{ "FXSR", 1, LEAF_SIGNATURE, ISA_EDX, 24 },
	{ "SSE", 1, LEAF_SIGNATURE, ISA_EDX, 25 },
	{ "SSE2", 1, LEAF_SIGNATURE, ISA_EDX, 26 },
	{ "SYSCALL", 1, LEAF_EXTENDED, ISA_EDX, 11 },
	{ "long mode", 1, LEAF_EXTENDED, ISA_EDX, 29 },

	{ "SSE3", 2, LEAF_SIGNATURE, ISA_ECX, 0 },
	{ "SSSE3", 2, LEAF_SIGNATURE, ISA_ECX, 9 },
	{ "CMPXCHG16B", 2, LEAF_SIGNATURE, ISA_ECX, 13 },
	{ "SSE4.1", 2, LEAF_SIGNATURE, ISA_ECX, 19 },
	{ "SSE4.2", 2, LEAF_SIGNATURE, ISA_ECX, 20 },
	{ "POPCNT", 2, LEAF_SIGNATURE, ISA_ECX, 23 },
	{ "LAHF", 2, LEAF_EXTENDED, ISA_ECX, 0 },

	{ "AVX", 3, LEAF_SIGNATURE, ISA_ECX, 28 },
	{ "AVX2", 3, LEAF_FEATURES, ISA_EBX, 5 },
	{ "BMI1", 3, LEAF_FEATURES, ISA_EBX, 3 },
	{ "BMI2", 3, LEAF_FEATURES, ISA_EBX, 8 },
	{ "F16C", 3, LEAF_SIGNATURE, ISA_ECX, 29 },
	{ "FMA", 3, LEAF_SIGNATURE, ISA_ECX, 12 },
	{ "LZCNT", 3, LEAF_EXTENDED, ISA_ECX, 5 },
	{ "MOVBE", 3, LEAF_SIGNATURE, ISA_ECX, 22 },
	{ "XSAVE", 3, LEAF_SIGNATURE, ISA_ECX, 26 },
	{ "OSXSAVE", 3, LEAF_SIGNATURE, ISA_ECX, 27 },

	{ "AVX512F", 4, LEAF_FEATURES, ISA_EBX, 16 },
	{ "AVX512BW", 4, LEAF_FEATURES, ISA_EBX, 30 },
	{ "AVX512CD", 4, LEAF_FEATURES, ISA_EBX, 28 },
	{ "AVX512DQ", 4, LEAF_FEATURES, ISA_EBX, 17 },
	{ "AVX512VL", 4, LEAF_FEATURES, ISA_EBX, 31 },
};

#define LEAF(leaf)	       .key = (leaf), .mask = UINT32_MAX
#define SUBLEAF(leaf, subleaf) .key = (uint64_t)(subleaf) << 32 | (leaf), .mask = UINT64_MAX

enum cache_type {
	DATA = 1,
	CODE,
	UNIFIED,
};

/* One that initialises itself, and that no other thread shares. */
#define CACHE(type, level, kibibytes, ways)                                         \
	{                                                                           \
		(type) | (level) << 5 | 1 << 8, ((ways)-1) << 22 | (LINE_SIZE - 1), \
			(kibibytes)*1024 / LINE_SIZE / (ways)-1                     \
	}

/* What all levels share: a package of one core with one thread, whose APIC ID is 0. */
static const struct isa_row common_rows[] = {
	{ LEAF(0), { LEAF_XSAVE, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx } },
	{ LEAF(LEAF_SIGNATURE), { [ISA_EBX] = 1 << 16 | LINE_SIZE / 8 << 8 } },
	{ LEAF(2), { 0xff01 } }, /* "see leaf 4" */
	{ SUBLEAF(LEAF_CACHES, 0), CACHE(DATA, 1, 32, 8) },
	{ SUBLEAF(LEAF_CACHES, 1), CACHE(CODE, 1, 32, 8) },
	{ SUBLEAF(LEAF_CACHES, 2), CACHE(UNIFIED, 2, 1024, 16) },
	{ SUBLEAF(LEAF_CACHES, 3), CACHE(UNIFIED, 3, 8192, 16) },
	{ SUBLEAF(LEAF_FEATURES, 0) },
	{ SUBLEAF(LEAF_TOPOLOGY, 0), { 0, 1, 0x100 } },
	{ SUBLEAF(LEAF_TOPOLOGY, 1), { 0, 1, 0x201 } },
	{ LEAF(0x80000000), { 0x80000008 } },
	{ LEAF(LEAF_EXTENDED) },
	{ LEAF(0x80000006), { [ISA_ECX] = 1024 << 16 | 8 << 12 | LINE_SIZE } }, /* the L2 again */
	{ LEAF(0x80000008), { 48 << 8 | 46 } }, /* bits of virtual and physical addresses */
};

static bool has_xsave(const struct isa *isa)
{
	return isa->xcr0 >> FIRST_XSAVE_COMPONENT;
}

/* Zeros for a leaf that the host does not have. */
static struct isa_row ask_host(uint32_t leaf, uint32_t subleaf)
{
	struct isa_row row = { SUBLEAF(leaf, subleaf) };

	__get_cpuid_count(leaf, subleaf, &row.answer[ISA_EAX], &row.answer[ISA_EBX],
			  &row.answer[ISA_ECX], &row.answer[ISA_EDX]);
	return row;
}

static uint32_t host_xcr0(void)
{
	uint32_t low;

	__asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
	return low;
}

int isa_check_host(const struct isa *isa, struct error *error)
{
	char missing[ARRAY_SIZE(features) * sizeof(", CMPXCHG16B")];
	char *end = missing;

	for (const struct feature *f = features; f < features + ARRAY_SIZE(features); f++)
		if (f->level <= isa->level && !(ask_host(f->leaf, 0).answer[f->reg] >> f->bit & 1))
			end = stpcpy(stpcpy(end, end == missing ? "" : ", "), f->name);
	if (end != missing)
		return error_set(error, "this machine cannot run %s: its CPU lacks %s", isa->name,
				 missing);
	if (has_xsave(isa) && isa->xcr0 & ~host_xcr0())
		return error_set(error,
				 "this machine cannot run %s: its kernel has not enabled the "
				 "vector registers (XCR0 lacks %#x)",
				 isa->name, isa->xcr0 & ~host_xcr0());
	return 0;
}

static uint32_t feature_bits(const struct isa *isa, uint64_t leaf, enum isa_register reg)
{
	uint32_t bits = 0;

	for (const struct feature *f = features; f < features + ARRAY_SIZE(features); f++)
		if (f->level <= isa->level && f->leaf == leaf && f->reg == reg)
			bits |= 1U << f->bit;
	return bits;
}

uint32_t isa_hwcap(const struct isa *isa)
{
	return feature_bits(isa, LEAF_SIGNATURE, ISA_EDX);
}

static struct isa_row *add_common(const struct isa *isa, struct isa_row *row)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_rows); i++, row++) {
		*row = common_rows[i];
		for (enum isa_register reg = 0; reg < ISA_NR_REGISTERS; reg++)
			row->answer[reg] |= feature_bits(isa, row->key, reg);
		if (row->key == LEAF_SIGNATURE)
			row->answer[ISA_EAX] = isa->signature;
	}
	return row;
}

static struct isa_row *add_brand(const struct isa *isa, struct isa_row *row)
{
	char brand[BRAND_LEAVES * sizeof(row->answer)] = { 0 };

	snprintf(brand, sizeof(brand), "skidless %s", isa->name);
	for (unsigned i = 0; i < BRAND_LEAVES; i++, row++) {
		*row = (struct isa_row){ LEAF(LEAF_BRAND + i) };
		memcpy(row->answer, brand + i * sizeof(row->answer), sizeof(row->answer));
	}
	return row;
}

/*
 * The host runs xsave, and writes the components that it has where it keeps them. glibc's lazy
 * binding asks for all vector registers and takes the size from here, so that must cover the
 * host's. XSAVEC stays hidden, as its size would be added up from the components that we show.
 */
static void add_xsave(const struct isa *isa, struct isa_row *row)
{
	uint32_t size = MAX(ask_host(LEAF_XSAVE, 0).answer[ISA_EBX], COMMON_XSAVE_SIZE);

	*row++ = (struct isa_row){ SUBLEAF(LEAF_XSAVE, 0), { isa->xcr0, size, size } };
	for (unsigned component = FIRST_XSAVE_COMPONENT; isa->xcr0 >> component; component++)
		if (isa->xcr0 >> component & 1)
			*row++ = ask_host(LEAF_XSAVE, component);
}

void isa_fill_table(const struct isa *isa, struct isa_table *table)
{
	struct isa_row *row = table->rows;

	*table = (struct isa_table){ 0 };
	row = add_brand(isa, add_common(isa, row));
	if (has_xsave(isa))
		add_xsave(isa, row);
}
