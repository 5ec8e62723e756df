/* The reader on files made for the purpose: records out of order, odd streams, and damage. */
#include "folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/memory.h"
#include "perfdata/bytes.h"
#include "perfdata/read/recording.h"
#include "perfdata/writer.h"

#define PAGE		   4096
#define HEADER(type, size) ((uint64_t)(size) << 48 | (type))

static struct error error;

static struct perfdata_writer *create(void)
{
	static const struct perfdata_event event = { .name = "loads", .period = 1 };
	static char *const words[] = { NULL };
	const struct perfdata_info info = {
		.events = &event, .nr_events = 1, .cpu_name = "Test Lake", .command_line = words
	};

	return perfdata_create("data", &info, &error);
}

static struct recording *open_data(void)
{
	struct recording *recording = recording_open("data", &error);

	if (!recording)
		fail_msg("%s", error.message);
	return recording;
}

static struct recording *commit(struct perfdata_writer *writer)
{
	struct perfdata_size size;

	assert_int_equal(perfdata_commit(writer, &size, &error), 0);
	return open_data();
}

static struct perfdata_stamp *at(uint32_t pid, uint64_t time)
{
	static struct perfdata_stamp stamp;

	stamp = (struct perfdata_stamp){ pid, pid, time };
	return &stamp;
}

static void write_sample(struct perfdata_writer *writer, uint32_t pid, uint64_t time, uint64_t ip)
{
	perfdata_write_sample(writer,
			      &(struct perfdata_sample){ .stamp = *at(pid, time), .ip = ip });
}

enum {
	NR_MOMENTS = 300,
	NR_PROCESSES = 5,
	NR_PAGES = 24
};

/* At each moment one thing happens. A mapping is known by its offset: its moment + 1. */
struct step {
	enum {
		MAP,
		FORK,
		EXEC
	} kind;
	uint32_t pid, parent;
	uint64_t start, end;
};

static struct step random_step(unsigned short seed[3], uint64_t moment)
{
	long choice = nrand48(seed) % 20;
	struct step step = { .kind = choice < 17 ? MAP : FORK,
			     .pid = nrand48(seed) % NR_PROCESSES,
			     .start = nrand48(seed) % NR_PAGES };

	step.parent = (step.pid + 1 + nrand48(seed) % (NR_PROCESSES - 1)) % NR_PROCESSES;
	step.end = step.start + 1 + nrand48(seed) % (NR_PAGES - step.start) / 2;
	if (moment < NR_PROCESSES)
		step.pid = moment;
	if (moment < NR_PROCESSES || choice == 19)
		step.kind = EXEC;
	return step;
}

static void write_step(struct perfdata_writer *writer, const struct step *step, uint64_t moment)
{
	const struct mapping mapping = { .start = step->start * PAGE,
					 .end = step->end * PAGE,
					 .offset = moment + 1,
					 .path = "" };

	if (step->kind == MAP)
		perfdata_write_mmap(writer, at(step->pid, moment), &mapping, -1);
	else if (step->kind == FORK)
		perfdata_write_fork(writer, at(step->pid, moment), step->parent, step->parent);
	else
		perfdata_write_comm(writer, at(step->pid, moment), "new", true);
}

/* By going back through the steps. */
static uint64_t expected_offset(const struct step *steps, const struct recorded_sample *sample)
{
	const uint64_t page = sample->ip / PAGE;
	uint32_t pid = sample->pid;

	for (const struct step *step = steps + sample->time;; step--) {
		if (step->pid != pid)
			continue;
		if (step->kind == EXEC)
			return 0;
		if (step->kind == FORK)
			pid = step->parent;
		else if (step->start <= page && page < step->end)
			return step - steps + 1;
	}
}

static void samples_see_the_mappings_of_their_time(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct perfdata_writer *writer = create();
	const struct recorded_sample *sample;
	struct step steps[NR_MOMENTS];
	struct recording *recording;
	size_t count = 0;

	(void)state;
	for (uint64_t moment = 0; moment < NR_MOMENTS; moment++)
		steps[moment] = random_step(seed, moment);
	for (uint64_t i = 0; i < NR_MOMENTS; i++) {
		write_step(writer, &steps[i * 77 % NR_MOMENTS], i * 77 % NR_MOMENTS);
		for (int j = 0; j < 100; j++)
			write_sample(writer, nrand48(seed) % NR_PROCESSES,
				     NR_PROCESSES + nrand48(seed) % (NR_MOMENTS - NR_PROCESSES),
				     nrand48(seed) % (2 * NR_PAGES) * (PAGE / 2));
	}
	recording = commit(writer);
	for (; (sample = recording_next(recording)); count++) {
		const struct recorded_mapping *mapping =
			recording_mapping(recording, sample, sample->ip);

		assert_int_equal(mapping ? mapping->offset : 0, expected_offset(steps, sample));
	}
	assert_int_equal(count, 100 * NR_MOMENTS);
	assert_null(recording_damage(recording));
	assert_true(recording_info(recording)->modelled);
	recording_close(recording);
}

static void samples_see_the_names_of_their_time(void **state)
{
	static const char *const expected[] = { "make", "sh", "cc" };
	struct perfdata_writer *writer = create();
	struct recording *recording;

	(void)state;
	perfdata_write_comm(writer, at(2, 50), "cc", true);
	perfdata_write_comm(writer, at(1, 30), "make", false);
	write_sample(writer, 1, 40, 0);
	write_sample(writer, 2, 40, 0);
	write_sample(writer, 2, 50, 0);
	perfdata_write_fork(writer, at(2, 20), 1, 1);
	perfdata_write_comm(writer, at(1, 10), "sh", true);
	recording = commit(writer);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_string_equal(recording_next(recording)->thread_name, expected[i]);
	recording_close(recording);
}

static size_t count_samples(struct recording *recording)
{
	size_t count = 0;

	while (recording_next(recording))
		count++;
	return count;
}

static void a_cut_anywhere_is_noticed_and_costs_only_what_was_cut(void **state)
{
	struct perfdata_writer *writer = create();
	struct perfdata_size size;
	size_t most = 0;

	(void)state;
	for (int i = 0; i < 5; i++)
		write_sample(writer, 1, i, 0);
	assert_int_equal(perfdata_commit(writer, &size, &error), 0);
	for (size_t length = size.bytes, left = 5; length--;) {
		struct recording *recording;
		size_t count;

		assert_int_equal(truncate("data", length), 0);
		recording = recording_open("data", &error);
		count = recording ? count_samples(recording) : 0;
		assert_in_range(left - count, 0, 1);
		left = count;
		most += count == 5;
		if (recording) {
			assert_non_null(strstr(recording_damage(recording), " at offset "));
			recording_close(recording);
		}
	}
	assert_true(most > 100);
}

static void an_unfinished_file_gives_its_samples(void **state)
{
	struct perfdata_writer *writer = create();
	struct perfdata_header *header;
	struct recording *recording;
	size_t size;

	(void)state;
	write_sample(writer, 1, 1, 0);
	recording_close(commit(writer));
	header = (void *)folder_get("data", &size);
	size = header->data.offset + header->data.size;
	header->data.size = 0;
	folder_put_bytes("data", header, size);
	recording = open_data();
	assert_int_equal(count_samples(recording), 1);
	assert_non_null(strstr(recording_damage(recording), "never finished"));
	recording_close(recording);
}

static void a_file_without_records_is_whole(void **state)
{
	struct recording *recording = commit(create());

	(void)state;
	assert_int_equal(count_samples(recording), 0);
	assert_null(recording_damage(recording));
	recording_close(recording);
}

/* A stream in pipe mode, with one event. */
static struct bytes start_stream(struct perf_event_attr attr)
{
	struct bytes bytes = { 0 };

	attr.size = sizeof(attr);
	bytes_add(&bytes, "PERFILE2", 8);
	bytes_add_u64(&bytes, 16);
	bytes_add_u64(&bytes, HEADER(64, 8 + sizeof(attr)));
	bytes_add(&bytes, &attr, sizeof(attr));
	return bytes;
}

static void add_record(struct bytes *bytes, uint32_t type, const void *body, size_t size)
{
	bytes_add_u64(bytes, HEADER(type, 8 + size));
	bytes_add(bytes, body, size);
}

static struct recording *open_stream(struct bytes *bytes)
{
	folder_put_bytes("data", bytes->data, bytes->size);
	free(bytes->data);
	return open_data();
}

static void every_field_is_found(void **state)
{
	/* clang-format off */
	static const uint64_t words[] = {
		1, 2, 4ULL << 32 | 3, 5, 6, 1, 7, 8, 9,	/* identifier to period */
		10, 0, 0, 11, 0,			/* a reading, two times, its ID and losses */
		1, 12,					/* a call chain */
		13ULL << 32 | 4,			/* raw bytes */
		1, 14, 15, 16, 1, 17,			/* a branch, its index and its counters */
		2, 18, 19,				/* user registers */
		16, 20, 0, 8,				/* a stack, half used */
		23ULL << 48 | 22ULL << 32 | 21, 24, 25,	/* weights, data source, transaction */
		0,					/* no registers at the interrupt */
		26, 27, 28, 29, 8, 30,			/* physical address to AUX */
	};
	/* clang-format on */
	struct bytes bytes = start_stream((struct perf_event_attr){
		.sample_type = (PERF_SAMPLE_WEIGHT_STRUCT * 2 - 1) & ~PERF_SAMPLE_WEIGHT,
		.read_format = 0x17,
		.branch_sample_type = 1 << 17 | 1 << 19,
		.sample_regs_user = 0x101,
		.sample_regs_intr = 0xff,
	});
	const struct recorded_sample *s;
	struct recording *recording;

	(void)state;
	add_record(&bytes, 200, "odd", 3); /* unknown, and it leaves the next one unaligned */
	add_record(&bytes, PERF_RECORD_SAMPLE, words, sizeof(words));
	recording = open_stream(&bytes);
	s = recording_next(recording);
	assert_null(recording_damage(recording));
	const struct recorded_reading reading = recording_reading(recording, s, 0);
	const uint64_t found[] = { s->id,
				   s->ip,
				   s->pid,
				   s->tid,
				   s->time,
				   s->address,
				   s->stream_id,
				   s->cpu,
				   s->period,
				   reading.value,
				   reading.id,
				   s->callchain.items[0],
				   *(const uint32_t *)s->raw.data,
				   s->branch_index,
				   s->branches->from,
				   s->branches->to,
				   s->branch_counters[0],
				   s->user_registers.items[0],
				   s->user_registers.items[1],
				   *(const uint64_t *)s->user_stack.data,
				   s->weight,
				   s->instruction_latency,
				   s->retire_latency,
				   s->data_source,
				   s->transaction,
				   s->physical_address,
				   s->cgroup,
				   s->data_page_size,
				   s->code_page_size,
				   *(const uint64_t *)s->aux.data };
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		assert_int_equal(found[i], i + 1);
	assert_int_equal(s->user_stack.size, 8);
	recording_close(recording);
}

static void a_bad_sample_costs_only_itself(void **state)
{
	struct bytes bytes =
		start_stream((struct perf_event_attr){ .sample_type = PERF_SAMPLE_CALLCHAIN });
	struct recording *recording;
	char expected[32];

	(void)state;
	snprintf(expected, sizeof(expected), "offset %zu:", bytes.size);
	add_record(&bytes, PERF_RECORD_SAMPLE, (uint64_t[]){ 1ULL << 61 | 1, 0 }, 16); /* wraps */
	add_record(&bytes, PERF_RECORD_SAMPLE, (uint64_t[]){ 1, 0 }, 16);
	recording = open_stream(&bytes);
	assert_int_equal(count_samples(recording), 1);
	assert_non_null(strstr(recording_damage(recording), expected));
	recording_close(recording);
}

/* So many copies of a record, compressed and then cut into records of 50 bytes. */
static struct recording *open_packed(uint32_t type, size_t count)
{
	struct bytes bytes =
		start_stream((struct perf_event_attr){ .sample_type = PERF_SAMPLE_IP });
	struct bytes plain = { 0 };
	char packed[50 * 200];
	size_t size;

	while (count--)
		add_record(&plain, type, "12345678name\0\0\0", 16);
	size = ZSTD_compress(packed, sizeof(packed), plain.data, plain.size, 1);
	assert_false(ZSTD_isError(size));
	for (size_t done = 0; done < size; done += 50)
		add_record(&bytes, 81, packed + done, size - done < 50 ? size - done : 50);
	free(plain.data);
	return open_stream(&bytes);
}

static void a_compressed_record_may_hold_more_than_our_buffer(void **state)
{
	struct recording *recording = open_packed(PERF_RECORD_SAMPLE, 100000);

	(void)state;
	assert_int_equal(count_samples(recording), 100000);
	assert_null(recording_damage(recording));
	recording_close(recording);
}

static void a_small_file_cannot_fill_memory(void **state)
{
	struct recording *recording = open_packed(PERF_RECORD_COMM, 100000);

	(void)state;
	assert_non_null(strstr(recording_damage(recording), "64 times the file's size"));
	recording_close(recording);
}

static void other_files_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "", "not a perf.data file" },
		{ "#!/bin/sh\necho\n", "not a perf.data file" },
		{ "2ELIFREP", "big-endian" },
		{ "PERFILE2", "cut short" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		folder_put("data", cases[i][0]);
		assert_null(recording_open("data", &error));
		assert_non_null(strstr(error.message, cases[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(samples_see_the_mappings_of_their_time),
		FOLDER_TEST(samples_see_the_names_of_their_time),
		FOLDER_TEST(a_cut_anywhere_is_noticed_and_costs_only_what_was_cut),
		FOLDER_TEST(an_unfinished_file_gives_its_samples),
		FOLDER_TEST(a_file_without_records_is_whole),
		FOLDER_TEST(every_field_is_found),
		FOLDER_TEST(a_bad_sample_costs_only_itself),
		FOLDER_TEST(a_compressed_record_may_hold_more_than_our_buffer),
		FOLDER_TEST(a_small_file_cannot_fill_memory),
		FOLDER_TEST(other_files_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
