/* Reading a recording. */
#include "library/read.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/table.h"
#include "library/arguments.h"
#include "library/call.h"
#include "library/result.h"
#include "library/samples.h"

struct read_request {
	const char *path;
	struct skidless_read_options options;
	bool wants_samples;
};

static void send_summary(const struct recording_info *info, FILE *caller)
{
	const char **warnings = memory_new(info->nr_gaps + 1, sizeof(*warnings));
	struct strings texts = { 0 };

	for (size_t i = 0; i < info->nr_gaps; i++)
		warnings[i] = strings_format(&texts, RESULT_GAP "%s", info->gaps[i]);
	result_send(&(struct skidless_result){ .summary = { .model = info->model,
							    .estimated = info->estimated,
							    .lost = info->lost,
							    .warnings = warnings,
							    .incomplete = info->nr_gaps } },
		    caller);
	strings_free(&texts);
	free(warnings);
}

/* Without @options, no sample is sent. */
static int send_file(const char *path, bool has_summary,
		     const struct skidless_read_options *options, FILE *caller,
		     struct skidless_error *error)
{
	struct recording *recording;
	struct error cause;

	worker_mute();
	recording = recording_open(path, &cause);
	if (!recording)
		return worker_report(error, &cause);
	if (has_summary)
		send_summary(recording_info(recording), caller);
	if (options)
		samples_send(recording, options, caller);
	if (recording_damage(recording))
		return fail(error, SKIDLESS_DAMAGED, "%s", recording_damage(recording));
	return 0;
}

int read_samples(const char *path, uint64_t flags, FILE *caller, struct skidless_error *error)
{
	return send_file(path, false, &(struct skidless_read_options){ .flags = flags }, caller,
			 error);
}

static int read_job(const void *user, FILE *caller, struct skidless_error *error)
{
	const struct read_request *request = user;

	return send_file(request->path, true, request->wants_samples ? &request->options : NULL,
			 caller, error);
}

struct skidless_result *skidless_read(const char *path, const struct skidless_read_options *options,
				      skidless_sample_fn *on_sample, void *user,
				      struct skidless_error *error)
{
	struct read_request request = { .path = path, .wants_samples = on_sample };

	if (arguments_copy(&request.options, sizeof(request.options), options, error) ||
	    arguments_check_flags(request.options.flags, SKIDLESS_SOURCE_LINES, error))
		return NULL;
	if (!path) {
		fail(error, SKIDLESS_FAILED, "no file to read");
		return NULL;
	}
	return call_run(&(struct worker_call){ read_job, &request, on_sample, user }, error);
}
