/* Each CPU's model against CPUID dumps of real ones, and the registers that it has and lacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "model/pmu/pmu.h"

#define HYBRID                                       \
	{                                            \
		{                                    \
			0x0d300806, 0x280, 7, 0x8603 \
		}                                    \
	}

/* Crestmont's is from Meteor Lake, whose LBR has no counters. */
static const struct dump {
	const char *cpu;
	union cpuid perfmon, lbr, extended, counters;
	uint32_t groups;
	union cpuid precise;
} dumps[] = {
	{ "knl", .perfmon = { { 0x07280203, 0, 0, 0x503 } } },
	{ "skx", .perfmon = { { 0x07300404, 0, 0, 0x603 } } },
	{ "icx", .perfmon = { { 0x08300805, 0, 0xf, 0x8604 } } },
	{ "spr", { { 0x08300805, 0, 0xf, 0x8604 } }, .lbr = { { 0x4000000b, 7, 7, 0 } } },
	{ "gnr",
	  { { 0x08300805, 0, 0xf, 0x8604 } },
	  { { 0x4000000b, 7, 7, 0 } },
	  { { 0xb, 0, 0, 0 } },
	  .counters = { { 0xff, 0xf, 0, 0 } } },
	{ "srf",
	  { { 0x07300805, 0, 7, 0x8603 } },
	  { { 0xc000000b, 7, 0xf0007, 0 } },
	  { { 0xb, 0, 6, 0 } },
	  .counters = { { 0xff, 7, 0, 0 } } },
	{ "lnl",
	  HYBRID,
	  { { 0x4000000b, 7, 0xf0007, 0 } },
	  { { 0xb, 3, 0, 0 } },
	  .counters = { { 0x3ff, 0xf, 0, 0 } } },
	{ "lnl-e",
	  HYBRID,
	  { { 0xc000000b, 7, 0xf0007, 0 } },
	  { { 0xf, 3, 8, 0 } },
	  .counters = { { 0xff, 0x77, 0, 0 } } },
	{ "ptl",
	  HYBRID,
	  { { 0x4000000b, 7, 0xf0007, 0 } },
	  { { 0x3b, 3, 0, 0 } },
	  { { 0x3ff, 0xf, 0, 0 } },
	  0x60060378,
	  { { 0x3ff, 3, 0xf, 1 } } },
	{ "ptl-e",
	  HYBRID,
	  { { 0xc000000b, 7, 0xf0007, 0 } },
	  { { 0x3f, 3, 8, 0 } },
	  { { 0xff, 0x77, 0, 0 } },
	  0x60060338,
	  { { 0xff, 3, 0x77, 1 } } },
};

static struct model *model_of(const char *name)
{
	return model_new(&(struct model_config){ .cpu = cpu_find(name) });
}

static void assert_leaf(const struct model *model, uint32_t leaf, uint32_t subleaf,
			union cpuid expected)
{
	union cpuid actual = model_cpuid(model, leaf, subleaf);

	assert_memory_equal(&actual, &expected, sizeof(actual));
}

static void cpuid_is_that_of_the_real_cpu_less_what_is_not_modelled(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) {
		struct dump dump = dumps[i];
		struct model *model = model_of(dump.cpu);

		dump.lbr.ecx &= ~0x2U;	    /* cycle counts */
		dump.extended.eax &= ~0xcU; /* automatic reloads, and the list of events */
		dump.extended.ecx = 0;	    /* top-down slots per cycle */
		dump.groups &= ~0x40040U;   /* YMM and metrics */
		assert_leaf(model, 0xa, 0, dump.perfmon);
		assert_leaf(model, 0x1c, 0, dump.lbr);
		assert_leaf(model, 0x23, 0, dump.extended);
		assert_leaf(model, 0x23, 1, dump.counters);
		assert_leaf(model, 0x23, 4, (union cpuid){ .ebx = dump.groups });
		assert_leaf(model, 0x23, 5, dump.precise);
		model_free(model);
	}
}

#define LEGACY	 " snb knl skx icx "
#define ADAPTIVE " icx spr gnr srf lnl lnl-e "
#define ARCH	 " ptl ptl-e cwf "
#define BLOCKS	 " lnl lnl-e" ARCH
#define ARCH_LBR " spr gnr srf" BLOCKS

static const struct write {
	uint32_t msr;
	uint64_t value;
	const char *cpus; /* that take it; one that writes 0 tells which have the register */
} writes[] = {
	{ 0x188, 0, " snb skx icx" ARCH_LBR },
	{ 0x18a, 0, " icx" ARCH_LBR },
	{ 0x30c, 0, " icx spr gnr lnl ptl " },
	{ 0x1901, 0, BLOCKS },
	{ 0x1924, 0, " lnl ptl " },
	{ 0x1990, 0, " lnl-e ptl-e cwf " },
	{ 0x1981, 0, "" },
	{ 0x4c1, BIT(40), " snb skx icx" ARCH_LBR },
	{ 0x4c1, BIT(48), "" },
	{ 0x186, BIT(21), " snb knl skx " },
	{ 0x186, BIT(34), ADAPTIVE },
	{ 0x186, BIT(35), " srf" BLOCKS },
	{ 0x18a, BIT(35), "" },
	{ 0x186, BIT(37), "" },
	{ 0x186, BIT(40), BLOCKS },
	{ 0x38d, BIT(32), ADAPTIVE },
	{ 0x38f, BIT(9), " lnl ptl " },
	{ 0x390, BIT(54), ARCH },
	{ 0x390, BIT(58), " skx icx" ARCH_LBR },
	{ 0x3f1, 0, " snb knl skx" ADAPTIVE },
	{ 0x3f1, BIT(1), " snb skx" ADAPTIVE },
	{ 0x3f1, BIT(63), " snb " },
	{ 0x3f2, 0, ADAPTIVE },
	{ 0x3f2, 0x100000010, " lnl lnl-e " },
	{ 0x3f2, BIT(6), "" },
	{ 0x3f4, 0, ARCH },
	{ 0x3f4, BIT(4), "" },
	{ 0x3f5, 0, ARCH },
	{ 0x3f5, BIT(33), "" },
	{ 0x1903, 0, ARCH },
	{ 0x1983, 0xe0020338ffffffff, ARCH },
	{ 0x1903, BIT(32), "" },
	{ 0x1903, BIT(50), "" },
	{ 0x1d9, 1, LEGACY },
	{ 0x1c8, 0, LEGACY },
	{ 0x1c8, BIT(9), " skx icx " },
	{ 0x1c9, 8, " snb skx icx " },
	{ 0x690, 0, " skx icx " },
	{ 0xdc0, 0, " skx icx " },
	{ 0xdc0, BIT(56), "" },
	{ 0x14ce, 0, ARCH_LBR },
	{ 0x14ce, BIT(23), "" },
	{ 0x1500, BIT(47), "" },
	{ 0x1200, BIT(32), " srf" BLOCKS },
};

static bool names(const char *list, const char *name)
{
	char word[16];

	snprintf(word, sizeof(word), " %s ", name);
	return strstr(list, word);
}

static void reserved_bits_and_missing_registers_fault_on_every_cpu(void **state)
{
	(void)state;
	for (const struct cpu *cpu = cpus; cpu->name; cpu++) {
		struct model *model = model_of(cpu->name);

		for (const struct write *row = writes; row < writes + ARRAY_SIZE(writes); row++) {
			bool takes = names(row->cpus, cpu->name);
			uint64_t value;

			if (model_write_msr(model, row->msr, row->value) != takes ||
			    (!row->value && model_read_msr(model, row->msr, &value) != takes))
				fail_msg("%s is wrong about %#" PRIx64 " in %#x", cpu->name,
					 row->value, row->msr);
		}
		model_free(model);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpuid_is_that_of_the_real_cpu_less_what_is_not_modelled),
		cmocka_unit_test(reserved_bits_and_missing_registers_fault_on_every_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
