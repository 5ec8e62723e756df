/* The kernel's records on their way into a file. */
#include "perfdata/capture.h"

#include <string.h>

#include "folder.h"

#define FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define RECORD(type, misc, words) \
	((uint64_t)(type) | (uint64_t)(misc) << 32 | (uint64_t)(words)*8 << 48)
#define SAMPLE(mode, words) RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_##mode, words)

static const uint64_t ids[] = { 7, 8, 9, 10, 11, 12, 13 };
static const struct header_event events[] = {
	{ { .sample_type = FIELDS | PERF_SAMPLE_BRANCH_STACK,
	    .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK },
	  "stacks",
	  0,
	  ids,
	  1 },
	{ { .sample_type = FIELDS }, "plain", 0, ids + 1, 1 },
	{ { .type = 10, .config = 0x5d0, .sample_type = FIELDS | PERF_SAMPLE_DATA_SRC },
	  "loads",
	  0,
	  ids + 2,
	  1 },
	{ { .type = 10,
	    .config = 0x6d0,
	    .sample_type = FIELDS | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_REGS_INTR,
	    .sample_regs_intr = 0x5 },
	  "stores",
	  0,
	  ids + 3,
	  1 },
	{ { .sample_type = FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK },
	  "branches",
	  0,
	  ids + 4,
	  1 },
	{ { .sample_type = FIELDS | PERF_SAMPLE_BRANCH_STACK,
	    .branch_sample_type = PERF_SAMPLE_BRANCH_TYPE_SAVE },
	  "types",
	  0,
	  ids + 5,
	  1 },
	{ { .sample_type = FIELDS | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC },
	  "loads",
	  0,
	  ids + 6,
	  1 },
};

/* Returns the file, which holds @expected as its records. */
static const char *check(struct capture *capture, const uint64_t *records, size_t size,
			 const uint64_t *expected, size_t expected_size)
{
	const struct header header = {
		events, 7, 7, "", "", "", .command_line = (char *[]){ NULL }
	};
	struct perfdata_header start;
	struct error error;
	const char *file;
	uint64_t bytes;

	capture_begin(capture, output_create("out", OUTPUT_RECORDING, &error), &header);
	capture_add(capture, records, size);
	assert_int_equal(capture_commit(capture, &bytes, &error), 0);
	file = folder_get("out", &size);
	memcpy(&start, file, sizeof(start));
	assert_int_equal(start.data.size, expected_size);
	assert_memory_equal(file + start.data.offset, expected, expected_size);
	return file + start.attrs.offset;
}

static void a_call_stack_gets_the_chain_that_perf_wants(void **state)
{
	/* clang-format off */
	const uint64_t records[] = {
		SAMPLE(USER, 9), 7, 0x100, 1, 2, 1, 0x10, 0x20, 0,
		SAMPLE(USER, 5), 8, 0x200, 1, 3,
		SAMPLE(USER, 6), 7, 0x300, 1, 4, 0,
		SAMPLE(KERNEL, 9), 7, 0x400, 1, 5, 1, 0x10, 0x20, 0,
	};
	const uint64_t expected[] = {
		SAMPLE(USER, 12), 7, 0x100, 1, 2, 2, -512, 0x100, 1, 0x10, 0x20, 0,
		SAMPLE(USER, 5), 8, 0x200, 1, 3,
		SAMPLE(USER, 8), 7, 0x300, 1, 4, 1, 0x300, 0,
		SAMPLE(KERNEL, 13), 7, 0x400, 1, 5, 3, -128, 0x400, -512, 1, 0x10, 0x20, 0,
	};
	/* clang-format on */
	struct perf_event_attr attr = { 0 };
	struct capture capture;

	(void)state;
	memcpy(&attr, check(&capture, records, sizeof(records), expected, sizeof(expected)),
	       PERF_ATTR_SIZE_VER7);
	assert_int_equal(attr.sample_type, events[0].attr.sample_type | PERF_SAMPLE_CALLCHAIN);
	assert_int_equal(capture.samples, 4);
}

/* Bits 20 to 23 of an entry's flags are its type. Bit 24 alone marks a wrong path. */
static void branch_types_stay_only_where_they_were_asked_for(void **state)
{
	/* clang-format off */
	const uint64_t records[] = {
		SAMPLE(USER, 14), 11, 0x100, 1, 2, 1, 0x100, 2, 0x10, 0x20, 0x43400051, 0x30, 0x40, 0x1400002,
		SAMPLE(USER, 9), 12, 0x100, 1, 3, 1, 0x10, 0x20, 0x400052,
	};
	const uint64_t expected[] = {
		SAMPLE(USER, 14), 11, 0x100, 1, 2, 1, 0x100, 2, 0x10, 0x20, 0x51, 0x30, 0x40, 0x1000002,
		SAMPLE(USER, 9), 12, 0x100, 1, 3, 1, 0x10, 0x20, 0x400052,
	};
	/* clang-format on */
	struct capture capture;

	(void)state;
	check(&capture, records, sizeof(records), expected, sizeof(expected));
}

static void a_second_latency_is_noticed(void **state)
{
	uint64_t record[] = { SAMPLE(USER, 7), 13, 0x100, 1, 2, 200, 0x10268100142 };
	struct capture capture;

	(void)state;
	check(&capture, record, sizeof(record), record, sizeof(record));
	assert_false(capture.has_extra_latencies);
	record[5] |= 210ULL << 32;
	check(&capture, record, sizeof(record), record, sizeof(record));
	assert_true(capture.has_extra_latencies);
}

static void losses_are_added_up_and_stay_in_the_file(void **state)
{
	/* clang-format off */
	const uint64_t records[] = {
		RECORD(PERF_RECORD_LOST, 0, 6), 8, 30, 1, 2, 8,
		RECORD(PERF_RECORD_LOST_SAMPLES, 0, 5), 4, 1, 2, 8,
		RECORD(PERF_RECORD_THROTTLE, 0, 7), 2, 8, 8, 1, 2, 8,
		RECORD(PERF_RECORD_LOST, 0, 6), 8, 500, 1, 2, 8,
	};
	/* clang-format on */
	struct capture capture;

	(void)state;
	check(&capture, records, sizeof(records), records, sizeof(records));
	assert_int_equal(capture.overflowed, 530);
	assert_int_equal(capture.dropped, 4);
	assert_int_equal(capture.throttles, 1);
}

static void a_store_that_linux_calls_a_load_is_put_right(void **state)
{
	/* clang-format off */
	const uint64_t records[] = {
		SAMPLE(USER, 6), 9, 0x100, 1, 2, 0x142,
		SAMPLE(USER, 9), 10, 0x200, 1, 3, 0x142, 2, 0x142, 0x142,
		SAMPLE(USER, 9), 10, 0x200, 1, 4, 0x144, 2, 0x142, 0x142,
	};
	const uint64_t expected[] = {
		SAMPLE(USER, 6), 9, 0x100, 1, 2, 0x142,
		SAMPLE(USER, 9), 10, 0x200, 1, 3, 0x144, 2, 0x142, 0x142,
		SAMPLE(USER, 9), 10, 0x200, 1, 4, 0x144, 2, 0x142, 0x142,
	};
	/* clang-format on */
	struct capture capture;

	(void)state;
	check(&capture, records, sizeof(records), expected, sizeof(expected));
}

static uint64_t bytes_that_end_a_round(struct perf_event_attr attr)
{
	const uint64_t sample[] = { SAMPLE(USER, 5), 7, 0x100, 1, 2 };
	const struct header_event event = { attr, "event", 0, ids, 1 };
	const struct header header = { .events = &event, .nr_events = 1 };
	struct capture capture;
	struct error error;
	uint64_t before;

	capture_begin(&capture, output_create("out", OUTPUT_RECORDING, &error), &header);
	capture_add(&capture, sample, sizeof(sample));
	before = capture.end;
	capture_end_round(&capture);
	capture_discard(&capture);
	return capture.end - before;
}

static void no_round_ends_where_large_pebs_may_hold_older_samples(void **state)
{
	(void)state;
	assert_int_equal(bytes_that_end_a_round((struct perf_event_attr){ .precise_ip = 2 }), 0);
	assert_int_equal(bytes_that_end_a_round((struct perf_event_attr){ .precise_ip = 0 }), 8);
	assert_int_equal(
		bytes_that_end_a_round((struct perf_event_attr){ .precise_ip = 2, .freq = 1 }), 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(a_call_stack_gets_the_chain_that_perf_wants),
		FOLDER_TEST(branch_types_stay_only_where_they_were_asked_for),
		FOLDER_TEST(a_second_latency_is_noticed),
		FOLDER_TEST(losses_are_added_up_and_stay_in_the_file),
		FOLDER_TEST(a_store_that_linux_calls_a_load_is_put_right),
		FOLDER_TEST(no_round_ends_where_large_pebs_may_hold_older_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
