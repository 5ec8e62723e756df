/* The reader on other people's recordings: against what perf finds in them, and with damage. */
#include "folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/table.h"
#include "perfdata/read/recording.h"

#define CORPUS CHECKOUT "/../shared/corpus/"

/* In the order of the columns of expected.tsv. */
enum {
	SAMPLES,
	PERIODS,
	BRANCHES,
	MISPREDICTED,
	WEIGHTS,
	ADDRESSES,
	NR_SUMS
};

struct counter {
	uint64_t key, value;
};

struct summary {
	uint64_t sums[NR_SUMS];
	uint64_t mapped, named; /* samples whose IP has a mapping, and whose thread has a name */
	bool is_damaged;
};

static void need_corpus(void)
{
	if (access(CORPUS, R_OK)) {
		print_message("There is no " CORPUS "\n");
		skip();
	}
}

/* With readings, perf takes each counter's growth for a period. */
static uint64_t periods_of(struct recording *recording, const struct recorded_sample *sample,
			   struct table *counters)
{
	uint64_t sum = sample->nr_readings ? 0 : sample->period;

	for (size_t i = 0; i < sample->nr_readings; i++) {
		struct recorded_reading reading = recording_reading(recording, sample, i);
		struct counter *counter = table_get(counters, &reading.id);

		sum += reading.value - counter->value;
		counter->value = reading.value;
	}
	return sum;
}

static struct summary summarise(struct recording *recording)
{
	struct table counters = TABLE_OF(struct counter), addresses = TABLE_OF(struct counter);
	const struct recorded_sample *sample;
	struct summary summary = { 0 };

	while ((sample = recording_next(recording))) {
		summary.sums[SAMPLES]++;
		summary.sums[PERIODS] += periods_of(recording, sample, &counters);
		summary.sums[BRANCHES] += sample->nr_branches;
		for (size_t i = 0; i < sample->nr_branches; i++)
			summary.sums[MISPREDICTED] += sample->branches[i].mispred;
		summary.sums[WEIGHTS] += sample->weight;
		if (sample->address)
			table_get(&addresses, &sample->address);
		summary.mapped += recording_mapping(recording, sample, sample->ip) != NULL;
		summary.named += sample->thread_name != NULL;
	}
	summary.sums[ADDRESSES] = addresses.count;
	summary.is_damaged = recording_damage(recording);
	table_free(&counters);
	table_free(&addresses);
	return summary;
}

static struct recording *open_named(const char *name)
{
	struct recording *recording;
	struct error error;
	char path[512];

	snprintf(path, sizeof(path), CORPUS "%s", name);
	recording = recording_open(path, &error);
	if (!recording)
		fail_msg("%s", error.message);
	return recording;
}

static void check_row(char *row)
{
	const char *name = strsep(&row, "\t");
	struct recording *recording = open_named(name);
	const struct summary summary = summarise(recording), again = summarise(recording);

	print_message("%s\n", name);
	for (int i = 0; i < NR_SUMS; i++) {
		assert_int_equal(summary.sums[i], strtoull(strsep(&row, "\t"), NULL, 10));
		assert_int_equal(again.sums[i], summary.sums[i]);
	}
	assert_int_equal(summary.is_damaged, strstr(row, "trailer-cut") != NULL);
	recording_close(recording);
}

static void sums_are_those_of_perf(void **state)
{
	size_t nr_files = 0;
	char row[512];
	FILE *table;

	(void)state;
	need_corpus();
	table = fopen(CORPUS "expected.tsv", "re");
	assert_non_null(fgets(row, sizeof(row), table));
	for (; fgets(row, sizeof(row), table); nr_files++)
		check_row(row);
	fclose(table);
	assert_int_not_equal(nr_files, 0);
}

static void features_come_from_files_and_pipes(void **state)
{
	static const struct {
		const char *file, *cpu, *second_event;
		size_t second_leader;
	} cases[] = {
		{ "hybrid-rpl.data", "i7-1365U", "cpu_atom/cycles:ppp/", 1 },
		{ "pipe-group.data", "W-2135", "instructions:u", 0 },
		{ "group-read-lost.data", "3960X", "instructions", 0 },
	};

	(void)state;
	need_corpus();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct recording *recording = open_named(cases[i].file);
		const struct recording_info *info = recording_info(recording);
		const struct summary summary = summarise(recording);

		assert_non_null(strstr(info->cpu, cases[i].cpu));
		assert_string_equal(info->events[1].name, cases[i].second_event);
		assert_int_equal(info->events[1].leader, cases[i].second_leader);
		assert_false(info->modelled);
		assert_int_equal(summary.named, summary.sums[SAMPLES]);
		assert_int_not_equal(summary.mapped, 0);
		recording_close(recording);
	}
}

/* Sizes and counts are the likeliest to do harm, so the values are those of such fields. */
static void spoil(uint8_t *bytes, size_t size, unsigned short seed[3])
{
	static const uint64_t values[] = { 0, 1, 7, 8, 9, 81, 0xffff, 1ULL << 61, -8, -1 };

	for (long left = 1 + nrand48(seed) % 16; left; left--) {
		size_t width = 1 << nrand48(seed) % 4, reach = nrand48(seed) % 4 ? size : 512;

		memcpy(bytes + nrand48(seed) % (reach / width) * width,
		       &values[nrand48(seed) % ARRAY_SIZE(values)], width);
	}
}

/* Returns whether the reader noticed. */
static bool read_spoilt(const char *path, unsigned short seed[3])
{
	size_t size;
	uint8_t *bytes = (uint8_t *)folder_get(path, &size);
	struct recording *recording;
	struct error error;
	bool noticed;

	spoil(bytes, size, seed);
	folder_put_bytes("spoilt", bytes, size);
	recording = recording_open("spoilt", &error);
	if (!recording)
		return true;
	noticed = summarise(recording).is_damaged;
	recording_close(recording);
	return noticed;
}

/* The sanitizers are the judges here. */
static void damage_does_no_harm(void **state)
{
	static const char *const paths[] = {
		CORPUS "lbr-cfl-callstack.data", CORPUS "mem-cml-c2c-stores.data",
		CORPUS "pipe-group.data",	 CORPUS "zstd-pipe.data",
		CORPUS "zstd2-file.data",	 CORPUS "hybrid-rpl.data",
	};
	unsigned short seed[3] = { 5, 0, 0 };
	size_t noticed = 0;

	(void)state;
	need_corpus();
	for (size_t i = 0; i < 1200; i++)
		noticed += read_spoilt(paths[i % ARRAY_SIZE(paths)], seed);
	assert_in_range(noticed, 300, 1199);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_are_those_of_perf),
		cmocka_unit_test(features_come_from_files_and_pipes),
		FOLDER_TEST(damage_does_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
