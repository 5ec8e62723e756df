/*
 * Each format of record as literal words, worked out from Intel's layouts: the reader must find the
 * fields in them, and the model must write just them when the driver asks.
 */
#include <stdlib.h>

#include "driver/record.h"
#include "rig.h"

/* "..c" at 0x1000 calls 0x2000, as the third instruction. Register n then holds 0xa0 + n. */
#define FLAGS_AND_IP 0x246, 0x2000
#define R8_TO_R15    0xa8, 0xa9, 0xaa, 0xab, 0xac, 0xad, 0xae, 0xaf
#define OLD_ORDER    FLAGS_AND_IP, 0xa0, 0xa3, 0xa1, 0xa2, 0xa6, 0xa7, 0xa5, 0xa4, R8_TO_R15
#define NEW_ORDER    FLAGS_AND_IP, 0xa0, 0xa1, 0xa2, 0xa3, 0xa4, 0xa5, 0xa6, 0xa7, R8_TO_R15
#define AT(offset)   [(offset) / 8]

#define ALL_FIELDS (SAMPLE_MEMORY | SAMPLE_REGISTERS | SAMPLE_XMM | SAMPLE_COUNTS)

/* clang-format off */
static const uint64_t fixed[200 / 8] = { OLD_ORDER, AT(0x90) = 0x1, AT(0xb0) = 0x1008, AT(0xc0) = 3 };

#define ADAPTIVE(first, info) \
	first, 0x1008, 0x1, 3, \
	AT(64) = NEW_ORDER, \
	AT(208) = 0xb0, 0xb1, AT(456) = 0xbf, \
	AT(464) = 0x1008, 0x2000, info

static const uint64_t legacy_adaptive[1232 / 8] = { ADAPTIVE(0x04d000001f00000f, 0) };
static const uint64_t adaptive[1232 / 8] = { ADAPTIVE(0x04d000001f00000f, 0x0400000000000000) };
static const uint64_t with_snapshot[1264 / 8] = {
	ADAPTIVE(0x04f000001f00001f, 0x0400000000000000),
	AT(1232) = 0x0000000100000001, 0, 0, 0x800000000004,
};
static const uint64_t architectural[1408 / 8] = {
	0xe002033040000580, 0,
	0x1008, 0x1, 3,
	AT(128) = NEW_ORDER,
	AT(288) = 0x2, 0, 0xb0, 0xb1, AT(552) = 0xbf,
	AT(560) = 0, 0x7f0005, 32, AT(608) = 0x1008, 0x2000, 0x0400000000000000,
	AT(1376) = 0x0000000100000001, 0, 0, 0x1000000000000 - 0x7fffffffffff + 3,
};
/* clang-format on */

static const struct example {
	const char *cpu;
	enum pebs_format format;
	const uint64_t *memrefs;
	size_t size;
} examples[] = {
	{ NULL, 0, fixed, 144 },
	{ "snb", 1, fixed, 176 },
	{ "knl", 2, fixed, 192 },
	{ "skx", 3, fixed, 200 },
	{ "icx", 4, legacy_adaptive, 1232 },
	{ "spr", 4, adaptive, 1232 },
	{ "gnr", 5, adaptive, 1232 },
	{ "srf", 5, adaptive, 1232 },
	{ "lnl", 6, with_snapshot, 1264 },
	{ "ptl", 15, architectural, 1408 },
	{ "cwf", 15, architectural, 1408 },
};

#define FOR_EACH_EXAMPLE(example)                        \
	for (const struct example *(example) = examples; \
	     (example) < examples + ARRAY_SIZE(examples); (example)++)

static struct record must_read(enum pebs_format format, const void *bytes, size_t size)
{
	struct record record;

	assert_int_equal(record_read(&record, format, bytes, size), RECORD_OK);
	assert_int_equal(record.size, size);
	return record;
}

static void each_format_is_read_from_its_words(void **state)
{
	(void)state;
	FOR_EACH_EXAMPLE(example)
	{
		struct record record = must_read(example->format, example->memrefs, example->size);

		assert_true(record.registers.flags == 0x246 && record.registers.ip == 0x2000);
		for (unsigned i = 0; i < 16; i++)
			assert_int_equal(record.registers.general[i], 0xa0 + i);
		assert_int_equal(record.counters, example->format >= 1);
		assert_int_equal(record.ip, example->format >= 2 ? 0x1008 : 0);
		assert_int_equal(record.tsc, example->format >= 3 ? 3 : 0);
		assert_int_equal(record.nr_lbr, example->format >= 4 ? 32 : 0);
		if (example->format >= 4)
			assert_true(record.xmm->halves[15][1] == 0xbf &&
				    record.lbr[0].to == 0x2000);
		if (example->format >= 6)
			assert_int_equal(record.snapshot->values[1], 0x800000000004);
		for (size_t size = 1; size < example->size; size++)
			assert_int_equal(
				record_read(&record, example->format, example->memrefs, size),
				RECORD_TRUNCATED);
	}
}

static void the_model_writes_those_words(void **state)
{
	const struct trace_registers registers = {
		0x246,
		{ 0xa0, 0xa1, 0xa2, 0xa3, 0xa4, 0xa5, 0xa6, 0xa7, R8_TO_R15 },
		{ [0] = { 0xb0, 0xb1 }, [15] = { 0, 0xbf } },
	};
	struct test_path path;

	(void)state;
	FOR_EACH_EXAMPLE(example)
	{
		struct driver_request request = { { 0xc4, .precise = 1 }, .period = 1 };

		if (!example->cpu)
			continue;
		request.fields = example->format >= 4 ? ALL_FIELDS : 0;
		request.spec.branch_filter = example->format >= 4 ? BRANCH_ANY : 0;
		rig_start(example->cpu);
		RIG_ADD(request, { .spec.config = 0xc0 });
		model_execute_to(rig.model,
				 &(struct trace_step){ make_path(&path, 0x1000, "..c"), 0x2000 },
				 &registers);
		driver_flush(&rig.task->driver);
		assert_int_equal(rig.task->driver.stats.pebs_bytes, example->size);
		assert_memory_equal(rig.task->memory.records, example->memrefs, example->size);
	}
}

static void memory_fields_and_retire_latency_are_read(void **state)
{
	const uint64_t old[24] = { AT(0x98) = 1, 2, 3, AT(0xb8) = 4 };
	const uint64_t middle[8] = { 0x0040000900000001, AT(32) = 1, 2, 3, 4 };
	const uint64_t new[16] = {
		0xc000000040000080, AT(40) = 0x10009, AT(64) = 1, AT(104) = 2, 3, 4
	};
	const struct record records[] = { must_read(2, old, 192), must_read(5, middle, 64),
					  must_read(15, new, 128) };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
		assert_memory_equal(&records[i].memory, ((uint64_t[]){ 1, 2, 3, 4 }), 32);
		assert_int_equal(records[i].retire_latency, i ? 9 : 0);
	}
}

static void fragments_and_filler_make_one_record(void **state)
{
	const uint64_t memrefs[44] = {
		0x80000000c0000040,	     AT(16) = 0x1008, AT(64) = 0x20,
		AT(96) = 0x0000010040000100, AT(160) = 0x77,
	};
	struct record record = must_read(15, memrefs, sizeof(memrefs));

	(void)state;
	assert_true(record.fragments == 2 && record.ip == 0x1008);
	assert_true(record.nr_lbr == 8 && record.lbr[0].from == 0x77);
	assert_int_equal(record_read(&record, 15, memrefs, 96), RECORD_TRUNCATED);
	assert_int_equal(record_read(&record, 15, memrefs + 8, 32), RECORD_END);
	assert_int_equal(record_read(&record, 15, memrefs + 12, 256), RECORD_BAD_GROUPS);
}

static void a_wrong_first_word_is_refused(void **state)
{
	static const uint64_t cases[][3] = {
		{ 4, 0x0000000000000000, RECORD_BAD_SIZE },
		{ 4, 0x0020000000000001, RECORD_BAD_SIZE },
		{ 4, 0x0040000000000000, RECORD_BAD_SIZE },
		{ 5, 0x0030000000000010, RECORD_BAD_GROUPS },
		{ 6, 0x0020000000000040, RECORD_BAD_GROUPS },
		{ 15, 0x8000000000000030, RECORD_BAD_SIZE },
		{ 15, 0x8000000000000050, RECORD_BAD_SIZE },
		{ 15, 0x8004000000000040, RECORD_BAD_GROUPS },
		{ 15, 0x8100000000000040, RECORD_BAD_GROUPS },
		{ 15, 0x8000000080000040, RECORD_BAD_SIZE },
	};
	struct record record;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(
			record_read(&record, cases[i][0], (uint64_t[16]){ cases[i][1] }, 128),
			cases[i][2]);
}

/* Under a sanitizer, the exact allocation shows any read past the end. */
static void garbled_records_stay_within_their_bytes(void **state)
{
	(void)state;
	for (int round = 0; round < 50000; round++) {
		const struct example *example = &examples[rig_draw(ARRAY_SIZE(examples))];
		size_t size = example->size - (rig_draw(4) ? 0 : rig_draw(example->size));
		uint8_t *bytes = memcpy(memory_new(size, 1), example->memrefs, size);
		struct record record;

		for (unsigned flips = 1 + rig_draw(3); flips; flips--)
			bytes[rig_draw(rig_draw(2) && size > 8 ? 8 : size)] ^= 1 << rig_draw(8);
		if (record_read(&record, example->format, bytes, size) == RECORD_OK) {
			assert_in_range(record.size, 32, size);
			assert_true(!record.lbr ||
				    (const uint8_t *)(record.lbr + record.nr_lbr) <= bytes + size);
		}
		free(bytes);
	}
}

/* The fifth record's LBR group would cross into the second page. */
static void the_model_splits_a_record_at_a_page(void **state)
{
	const uint64_t *memrefs = (const uint64_t *)rig.tasks[0].memory.records;

	(void)state;
	rig_start("ptl");
	RIG_ADD({ { 0xc4, .precise = 2, .branch_filter = BRANCH_ANY }, .period = 1 });
	for (int i = 0; i < 5; i++)
		rig_run(0x1000, "j", 0x1000);
	driver_flush(&rig.task->driver);
	assert_int_equal(memrefs[4 * 880 / 8], 0x80000000c0000040);
	assert_int_equal(memrefs[(4 * 880 + 64) / 8], 0x0000030040000340);
	assert_true(rig.nr_samples == 5 && rig.samples[4].nr_branches == 5);
}

static void an_event_that_needs_only_the_ip_gets_32_bytes(void **state)
{
	const uint64_t *memrefs = (const uint64_t *)rig.tasks[0].memory.records;

	(void)state;
	rig_start("spr");
	RIG_ADD({ { 0x81d0, .precise = 2 }, .period = 1 });
	RIG_ADD({ { 0xc4, .precise = 2, .branch_filter = BRANCH_ANY }, .period = 1 });
	assert_true(rig_msr(0x186) == 0x4181d0 && rig_msr(0x187) == 0x4004100c4);
	rig_run(0x1000, "lj", 0x1000);
	assert_true(memrefs[0] == 0x0020000000000000 && memrefs[4] == 0x032000001f000008);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_format_is_read_from_its_words),
		cmocka_unit_test(the_model_writes_those_words),
		cmocka_unit_test(memory_fields_and_retire_latency_are_read),
		cmocka_unit_test(fragments_and_filler_make_one_record),
		cmocka_unit_test(a_wrong_first_word_is_refused),
		cmocka_unit_test(garbled_records_stay_within_their_bytes),
		cmocka_unit_test(the_model_splits_a_record_at_a_page),
		cmocka_unit_test(an_event_that_needs_only_the_ip_gets_32_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
