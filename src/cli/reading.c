/* Around every report: from the command line to the exit status. */
#include "cli/reading.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/process.h"
#include "cli/text.h"

#define MAX_MISSING_SHOWN 3

int reading_take_option(struct reading *reading, int option, const char *value, struct error *error)
{
	if (option == 'i' && !*value)
		return error_set(error, "-i needs the name of a file");
	if (option == 'i')
		reading->path = value;
	reading->json |= option == READING_JSON;
	return 0;
}

const struct recording_info *reading_info(const struct reading *reading)
{
	return recording_info(reading->resolver.recording);
}

static void warn_of_files(const struct resolver *resolver)
{
	size_t missing = 0;

	TABLE_FOR_EACH(struct resolved_file, file, &resolver->files) {
		if (file->status == BINARY_CHANGED)
			text_say(
				"warning: %s has changed since the recording, so it gives no names",
				file->key.path);
		if (file->status == BINARY_MISSING && file->has_code &&
		    missing++ < MAX_MISSING_SHOWN)
			text_say("warning: %s cannot be read, so it gives no names",
				 file->key.path);
	}
	if (missing > MAX_MISSING_SHOWN)
		text_say("warning: %zu more of the files that ran cannot be read",
			 missing - MAX_MISSING_SHOWN);
}

static int report_on(struct recording *recording, struct reading *reading,
		     int (*report)(struct reading *, struct error *))
{
	struct error error;
	int failed, status;

	resolver_init(&reading->resolver, recording);
	failed = report(reading, &error);
	status = process_flush_output();
	warn_of_files(&reading->resolver);
	if (recording_info(recording)->lost)
		text_say("warning: the recorder lost %s records",
			 text_group_digits(recording_info(recording)->lost).text);
	if (recording_damage(recording))
		text_say("%s%s", recording_damage(recording),
			 failed ? "" : "; the report has what could be read");
	if (failed)
		text_say("%s", error.message);
	resolver_free(&reading->resolver);
	return failed || recording_damage(recording) ? EXIT_FAILURE : status;
}

int reading_run(int argc, char **argv, const struct command_syntax *syntax, struct reading *reading,
		int (*report)(struct reading *, struct error *))
{
	struct shared_options shared;
	struct recording *recording;
	struct error error;
	int status = options_read(argc, argv, syntax, reading, &shared);

	if (status != OPTIONS_GO_ON)
		return status;
	options_free(&shared);
	recording = recording_open(reading->path ?: "perf.data", &error);
	if (!recording) {
		text_say("%s", error.message);
		return EXIT_FAILURE;
	}
	status = report_on(recording, reading, report);
	recording_close(recording);
	return status;
}

/* What marks a model's file is at its end, so a file that is cut short does not say. */
static const char *kind_of(const struct reading *reading)
{
	if (reading_info(reading)->modelled)
		return "modelled";
	if (!reading_info(reading)->cpu && recording_damage(reading->resolver.recording))
		return NULL;
	return "measured";
}

void reading_print_origin(const struct reading *reading)
{
	const struct recording_info *info = reading_info(reading);

	text_print(stdout, info->name);
	if (!kind_of(reading)) {
		puts(": the part that says where its numbers come from is lost");
		return;
	}
	printf(": %s on ", kind_of(reading));
	text_print(stdout, info->cpu ?: "an unnamed CPU");
	putchar('\n');
}

json_t *reading_text_to_json(const char *text)
{
	return text ? text_to_json(text) : json_null();
}

json_t *reading_count_to_json(uint64_t count)
{
	return json_integer(MIN(count, INT64_MAX));
}

json_t *reading_origin_to_json(const struct reading *reading)
{
	const struct recording_info *info = reading_info(reading);

	return json_pack("{so ss? so}", "file", text_to_json(info->name), "kind", kind_of(reading),
			 "cpu", reading_text_to_json(info->cpu));
}

const char *reading_explain_no_memory(const struct reading *reading, uint64_t samples,
				      const char *recorder, struct error *error)
{
	const struct recording_info *info = reading_info(reading);

	for (size_t i = 0; i < info->nr_events && !samples; i++)
		if (info->events[i].attr.sample_type & PERF_SAMPLE_DATA_SRC)
			return "No load or store was sampled. Record a longer run, or lower --ldlat "
			       "or the period (-c).";
	error_set(error, "%s has no memory samples; record some with 'skidless %s -- PROGRAM'",
		  info->name, recorder);
	return NULL;
}
