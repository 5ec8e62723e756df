/* Raw words of records against the values that Linux gives them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "driver/access.h"

static struct driver_access convert(const char *cpu, enum pebs_kind kind, struct pebs_memory memory)
{
	return access_convert(cpu_find(cpu), kind, &memory, 9);
}

static void sources_have_perfs_values(void **state)
{
	static const struct {
		const char *cpu;
		enum pebs_kind kind;
		uint64_t raw, data_source;
	} cases[] = {
		{ "skx", PEBS_LOAD_LATENCY, 0x1, 0x10268100142 },
		{ "skx", PEBS_LOAD_LATENCY, 0x2, 0x11868100242 },
		{ "icx", PEBS_LOAD_LATENCY, 0x3, 0x10468100442 },
		{ "icx", PEBS_LOAD_LATENCY, 0x4, 0x10668100842 },
		{ "spr", PEBS_LOAD_LATENCY, 0x6, 0x10668200842 },
		{ "spr", PEBS_LOAD_LATENCY, 0x7, 0x10668800842 },
		{ "spr", PEBS_LOAD_LATENCY, 0xa, 0x11a68201042 },
		{ "spr", PEBS_LOAD_LATENCY, 0xb, 0x13a68100042 },
		{ "gnr", PEBS_LOAD_LATENCY, 0xd, 0x13668800042 },
		{ "spr", PEBS_LOAD_LATENCY, 0x11, 0x10250100142 },
		{ "spr", PEBS_LOAD_LATENCY, 0x21, 0x1026a100142 },
		{ "spr", PEBS_LOAD_LATENCY, 0xc1, 0x60268100142 },
		{ "spr", PEBS_STORE_LATENCY, 0xc7, 0x10668800844 },
		{ "snb", PEBS_LOAD_LATENCY, 0xc, 0x11a68501042 },
		{ "srf", PEBS_LOAD_LATENCY, 0x8, 0x10668800842 },
		{ "srf", PEBS_STORE_LATENCY, 0xc1, 0x20250100144 },
		{ "lnl", PEBS_LOAD_LATENCY, 0x5, 0x10468100442 },
		{ "lnl", PEBS_LOAD_LATENCY, 0x80d, 0x1066a800842 },
		{ "ptl", PEBS_LOAD_LATENCY, 0x11, 0x11a68101042 },
		{ "lnl", PEBS_LOAD_LATENCY, 0x4, 0x11e68080002 },
		{ "lnl", PEBS_LOAD_LATENCY, 0xff, 0x11e68080002 },
		{ "skx", PEBS_STORE_ADDRESS, 1, 0x1e05080144 },
		{ "skx", PEBS_STORE_ADDRESS, 0, 0x1e05080184 },
		{ "skx", PEBS_LOAD_ADDRESS, 0, 0x1e05080022 },
		{ "knl", PEBS_PLAIN, 0, 0x1e05080021 },
		{ "snb", PEBS_PRECISE_STORE, 0x1, 0x48080144 },
		{ "snb", PEBS_PRECISE_STORE, 0x30, 0x52080184 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(convert(cases[i].cpu, cases[i].kind,
					 (struct pebs_memory){ .source = cases[i].raw })
					 .data_source,
				 cases[i].data_source);
}

static void the_weight_has_the_latencies_that_the_cpu_measures(void **state)
{
	static const struct {
		const char *cpu;
		enum pebs_kind kind;
		struct pebs_memory memory;
		unsigned latency, instruction, retire;
	} cases[] = {
		{ "skx", PEBS_LOAD_LATENCY, { .latency = 70, .transaction = 5 }, 70, 0, 0 },
		{ "skx", PEBS_STORE_ADDRESS, { .latency = 70, .transaction = 5 }, 5, 0, 0 },
		{ "snb", PEBS_PRECISE_STORE, { .latency = 70 }, 0, 0, 0 },
		{ "icx", PEBS_PLAIN, { .transaction = 0x100000005 }, 5, 0, 0 },
		{ "spr", PEBS_STORE_LATENCY, { .latency = 0x1000000020 }, 16, 32, 0 },
		{ "gnr", PEBS_LOAD_LATENCY, { .latency = 0x1000000020 }, 16, 32, 9 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct driver_access access = convert(cases[i].cpu, cases[i].kind, cases[i].memory);

		assert_int_equal(access.latency, cases[i].latency);
		assert_int_equal(access.instruction_latency, cases[i].instruction);
		assert_int_equal(access.retire_latency, cases[i].retire);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sources_have_perfs_values),
		cmocka_unit_test(the_weight_has_the_latencies_that_the_cpu_measures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
