/* The files that show the driver at work. */
#include "cli/running/taps.h"

#include <inttypes.h>

#include "cli/text.h"

static void log_access(void *user, bool is_write, uint32_t msr, uint64_t value)
{
	struct taps *taps = user;

	fprintf(taps->files[TAP_REGISTERS].stream, "%c 0x%" PRIx32 " 0x%" PRIx64 "\n",
		is_write ? 'W' : 'R', msr, value);
}

static void log_buffer(void *user, const void *bytes, size_t size)
{
	struct taps *taps = user;

	fwrite(bytes, 1, size, taps->files[TAP_RECORDS].stream);
}

static int open_one(struct taps *taps, const struct shared_options *shared, enum tap tap,
		    struct error *error)
{
	const char *path = shared->taps[tap];
	bool is_taken;

	if (text_file_open(&taps->files[tap], path, error))
		return -1;
	is_taken = shared->output && output_is_at(taps->files[tap].output, shared->output);
	for (enum tap other = 0; other < tap; other++)
		is_taken |= shared->taps[other] && output_is_at(taps->files[other].output, path);
	return is_taken ? error_set(error, "two outputs cannot both go to %s", path) : 0;
}

void taps_connect(struct taps *taps, struct shared_options *shared)
{
	shared->request.taps = (struct driver_taps){
		.stats = shared->taps[TAP_STATS] ? &taps->stats : NULL,
		.accessed = shared->taps[TAP_REGISTERS] ? log_access : NULL,
		.drained = shared->taps[TAP_RECORDS] ? log_buffer : NULL,
		.user = taps,
	};
}

int taps_open(struct taps *taps, const struct shared_options *shared, struct error *error)
{
	for (enum tap tap = 0; tap < NR_TAPS; tap++)
		if (shared->taps[tap] && open_one(taps, shared, tap, error))
			return -1;
	return 0;
}

static void print_stats(FILE *to, const struct driver_stats *stats)
{
	json_t *root = json_object();

	json_object_set_new(root, "pmis", json_integer(stats->pmis));
	json_object_set_new(root, "pebs_records", json_integer(stats->pebs_records));
	json_object_set_new(root, "pebs_bytes", json_integer(stats->pebs_bytes));
	json_object_set_new(root, "drains", json_integer(stats->drains));
	json_object_set_new(root, "msr_reads", json_integer(stats->msr_reads));
	json_object_set_new(root, "msr_writes", json_integer(stats->msr_writes));
	json_object_set_new(root, "lost", json_integer(stats->lost));
	text_print_json(to, root);
}

int taps_commit(struct taps *taps, struct error *error)
{
	if (taps->files[TAP_STATS].stream)
		print_stats(taps->files[TAP_STATS].stream, &taps->stats);
	for (enum tap tap = 0; tap < NR_TAPS; tap++)
		if (taps->files[tap].stream && text_file_commit(&taps->files[tap], error))
			return -1;
	return 0;
}

void taps_close(struct taps *taps)
{
	for (enum tap tap = 0; tap < NR_TAPS; tap++)
		text_file_close(&taps->files[tap]);
}
