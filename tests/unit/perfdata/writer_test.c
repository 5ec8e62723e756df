/* The writer's bytes, against literal offsets and values of the format, and its thinning. */
#include "folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "perfdata/writer.h"

#define PAIR(low, high)		 ((uint64_t)(high) << 32 | (low))
#define HEADER(type, misc, size) PAIR(type, (uint64_t)(size) << 16 | (misc))

static struct perfdata_event events[] = {
	{ .name = "taken", .config = 0x20c4, .period = 1000, .precise = 2 },
	{ .name = "instructions", .config = 0xc0, .period = 7, .leader = 0 },
};
static const struct perfdata_stamp stamp = { .pid = 10, .tid = 11, .time = 500 };
static struct error error;

/* A finished file, in words. */
struct file {
	const uint64_t *start;
	const uint64_t *data, *data_end;
	size_t size;
};

static struct perfdata_writer *create(uint64_t branch_filter)
{
	static char *const no_words[] = { NULL };
	const struct perfdata_info info = {
		.events = events,
		.nr_events = ARRAY_SIZE(events),
		.fields = branch_filter ? PERF_SAMPLE_BRANCH_STACK : 0,
		.cpu_name = "Test Lake",
		.command_line = no_words,
	};
	struct perfdata_writer *writer;

	events[0].branch_filter = events[1].branch_filter = branch_filter;
	writer = perfdata_create("perf.data", &info, &error);
	assert_non_null(writer);
	return writer;
}

static struct file finish(struct perfdata_writer *writer)
{
	struct perfdata_size size;
	struct file file;

	assert_int_equal(perfdata_commit(writer, &size, &error), 0);
	file.start = (const uint64_t *)folder_get("perf.data", &file.size);
	file.data = file.start + file.start[5] / 8;
	file.data_end = file.data + file.start[6] / 8;
	assert_int_equal(size.bytes, file.size);
	return file;
}

static void assert_records(const struct file *file, const uint64_t *words, size_t count)
{
	assert_int_equal(file->data_end - file->data, count);
	assert_memory_equal(file->data, words, count * 8);
}

static const uint64_t *next_record(const uint64_t *record)
{
	return record + (record[0] >> 48) / 8;
}

static uint64_t name_word(const char *name)
{
	uint64_t word = 0;

	memcpy(&word, name, strlen(name) + 1);
	return word;
}

static void the_header_describes_each_event(void **state)
{
	struct file file = finish(create(PERF_SAMPLE_BRANCH_ANY));
	const uint64_t *second = file.start + (file.start[3] + 144) / 8;

	(void)state;
	assert_memory_equal(file.start, "PERFILE2", 8);
	assert_int_equal(file.start[1], 104);
	assert_int_equal(file.start[2], 144);
	assert_int_equal(file.start[4], 2 * 144);
	assert_int_equal(file.start[9], 0x10029bfc); /* features 2-9, 11, 12, 15 and 17 */
	assert_int_equal(second[0], PAIR(4, 128));
	assert_int_equal(second[1], 0xc0);
	assert_int_equal(second[2], 7);
	assert_int_equal(second[3], 0x10907); /* sample_type */
	assert_int_equal(second[9], 0x9);     /* branch_sample_type: user and any */
	assert_int_equal(file.start[second[16] / 8], 2);
	assert_non_null(memmem(file.start, file.size, "Test Lake (software model)", 27));
}

static void a_sample_has_its_fields_in_file_order(void **state)
{
	const struct perf_branch_entry branch = { .from = 0x401008, .to = 0x402000, .mispred = 1 };
	const struct perfdata_sample sample = {
		stamp, 0, 0x401000, 999, &branch, 1, .exact = true
	};
	const uint64_t expected[] = {
		HEADER(9, 0x4002, 80),
		1,
		0x401000,
		PAIR(10, 11),
		500,
		999,
		1,
		0x401008,
		0x402000,
		1,
	};
	struct perfdata_writer *writer = create(PERF_SAMPLE_BRANCH_ANY);
	struct file file;

	(void)state;
	perfdata_write_sample(writer, &sample);
	file = finish(writer);
	assert_records(&file, expected, ARRAY_SIZE(expected));
}

static void other_records_end_with_their_thread_time_and_event(void **state)
{
	const struct mapping mapping = { 0x1000, 0x3000, 0x40, 8, 1, 77, 5, 2, "" };
	/* clang-format off */
	const uint64_t expected[] = {
		HEADER(7, 0, 56), PAIR(10, 8), PAIR(11, 9), 500, PAIR(10, 11), 500, 1,
		HEADER(3, 0x2000, 48), PAIR(10, 11), name_word("seven.."), PAIR(10, 11), 500, 1,
		HEADER(10, 2, 104), PAIR(10, 11), 0x1000, 0x2000, 0x40, PAIR(8, 1), 77, 0,
			PAIR(5, 2), name_word("//anon"), PAIR(10, 11), 500, 1,
		HEADER(4, 0, 56), PAIR(10, 8), PAIR(11, 9), 500, PAIR(10, 11), 500, 1,
	};
	/* clang-format on */
	struct perfdata_writer *writer = create(0);
	struct file file;

	(void)state;
	perfdata_write_fork(writer, &stamp, 8, 9);
	perfdata_write_comm(writer, &stamp, "seven..", true);
	perfdata_write_mmap(writer, &stamp, &mapping, -1);
	perfdata_write_exit(writer, &stamp, 8, 9);
	file = finish(writer);
	assert_records(&file, expected, ARRAY_SIZE(expected));
}

/* The size of the BUILD_ID feature after this program was mapped twice, as the file @fd. */
static uint64_t build_id_bytes(int fd)
{
	const struct mapping mapping = { .inode = 1, .path = "/proc/self/exe" };
	struct perfdata_writer *writer = create(0);

	perfdata_write_mmap(writer, &stamp, &mapping, fd);
	perfdata_write_mmap(writer, &stamp, &mapping, fd);
	return finish(writer).data_end[1];
}

static void only_the_file_that_was_mapped_gives_its_build_id(void **state)
{
	int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	(void)state;
	assert_int_equal(build_id_bytes(self), 8 + 4 + 24 + 16);
	assert_int_equal(build_id_bytes(-1), 0);
	close(self);
}

/* Its address says which of its event's samples it is. */
static void write_numbered(struct perfdata_writer *writer, unsigned event, uint64_t number,
			   size_t nr_branches)
{
	static const struct perf_branch_entry branches[PERFDATA_MAX_BRANCHES];
	const struct perfdata_sample sample = {
		stamp, event, number, events[event].period, branches, .nr_branches = nr_branches,
	};

	perfdata_write_sample(writer, &sample);
}

/* Writes records of all sizes, so that some lie across the edges of the writer's buffers. */
static void write_mixture(struct perfdata_writer *writer, unsigned short *seed, uint64_t written[3])
{
	for (long left = nrand48(seed) % 6000; left; left--) {
		unsigned which = nrand48(seed) % 3;

		if (which == 2)
			perfdata_write_comm(writer, &stamp, "name", false);
		else
			write_numbered(writer, which, written[which], nrand48(seed) % 65);
		written[which]++;
	}
}

static void check_thinning(unsigned short *seed)
{
	struct perfdata_writer *writer = create(PERF_SAMPLE_BRANCH_ANY);
	uint64_t written[3] = { 0 }, found[3] = { 0 }; /* two events, and names */
	uint64_t kept;
	struct file file;

	write_mixture(writer, seed, written);
	perfdata_thin(writer, 0);
	kept = perfdata_samples(writer, 0);
	write_numbered(writer, 1, written[1]++, 0);
	file = finish(writer);

	for (const uint64_t *record = file.data; record < file.data_end;
	     record = next_record(record)) {
		unsigned which = (uint32_t)record[0] != 9 ? 2 : record[1] != 1;

		if (which < 2) {
			assert_int_equal(which ? record[2] : record[2] / 2, found[which]);
			assert_int_equal(record[5], which ? 7 : 2000);
		}
		found[which]++;
	}
	assert_in_range(kept, written[0] / 2, (written[0] + 1) / 2);
	assert_int_equal(found[0], kept);
	assert_int_equal(found[1], written[1]);
	assert_int_equal(found[2], written[2]);
	assert_int_equal(file.start[file.start[3] / 8 + 2], 2000);
}

static void thinning_keeps_one_of_each_pair_and_all_else(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int round = 0; round < 20; round++)
		check_thinning(seed);
}

static void thinning_does_not_fall_in_step_with_a_loop(void **state)
{
	struct perfdata_writer *writer = create(0);
	unsigned phases[4] = { 0 };
	struct file file;

	(void)state;
	for (uint64_t i = 0; i < 40000; i++)
		write_numbered(writer, 0, i % 4, 0);
	perfdata_thin(writer, 0);
	perfdata_thin(writer, 0);
	file = finish(writer);
	for (const uint64_t *record = file.data; record < file.data_end;
	     record = next_record(record))
		phases[record[2]]++;
	for (int i = 0; i < 4; i++)
		assert_in_range(phases[i], 2300, 2700); /* 4.6 standard deviations */
}

static void a_full_disk_is_reported_by_the_commit(void **state)
{
	struct perfdata_writer *writer = create(0);
	struct perfdata_size size;

	(void)state;
	folder_limit_file_size(100000);
	for (uint64_t i = 0; i < 20000; i++)
		write_numbered(writer, 0, i, 0);
	assert_true(perfdata_failed(writer));
	perfdata_thin(writer, 0);
	assert_int_equal(perfdata_commit(writer, &size, &error), -1);
	assert_string_equal(error.message, "cannot write perf.data: File too large");
	assert_int_equal(folder_entries(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(the_header_describes_each_event),
		FOLDER_TEST(a_sample_has_its_fields_in_file_order),
		FOLDER_TEST(other_records_end_with_their_thread_time_and_event),
		FOLDER_TEST(only_the_file_that_was_mapped_gives_its_build_id),
		FOLDER_TEST(thinning_keeps_one_of_each_pair_and_all_else),
		FOLDER_TEST(thinning_does_not_fall_in_step_with_a_loop),
		FOLDER_TEST(a_full_disk_is_reported_by_the_commit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
