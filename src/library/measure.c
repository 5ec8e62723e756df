/* Counting and sampling a command: where the API's options become those of a run. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/table.h"
#include "library/arguments.h"
#include "library/call.h"
#include "library/read.h"
#include "library/result.h"
#include "run/geometry.h"
#include "run/run.h"

#define SAMPLING_FLAGS (SKIDLESS_CALL_STACKS | SKIDLESS_ACCESSES | SKIDLESS_SOURCE_LINES)
#define MAX_FREQUENCY  1000000

struct request {
	char *const *argv;
	struct skidless_options options;
	const struct cpu *cpu;
	bool wants_samples;
};

/* What the texts among the options say. */
struct setting {
	const struct isa *isa;
	struct memory_geometry geometry;
	uint64_t branch_filter;
	struct event_list events;
};

static int read_isa(struct setting *setting, const char *name, struct error *error)
{
	for (setting->isa = isas; setting->isa->name; setting->isa++)
		if (!strcmp(name, setting->isa->name))
			return isa_check_host(setting->isa, error);
	return error_set(error, "the ISA must be x86-64-v2, x86-64-v3 or x86-64-v4, not '%s'",
			 name);
}

static int read_events(struct setting *setting, const struct request *request, const char *usual,
		       struct error *error)
{
	const struct skidless_options *options = &request->options;
	struct catalogue *catalogue =
		catalogue_open(request->cpu, true, options->event_lists, error);

	if (!catalogue ||
	    events_parse(&setting->events, catalogue, options->events ?: usual, error))
		return -1;
	if (options->flags & SKIDLESS_ACCESSES &&
	    events_add_companions(&setting->events, catalogue, error))
		return -1;
	if (setting->events.count > RUN_MAX_EVENTS)
		return error_set(error, "there are more than %d events", RUN_MAX_EVENTS);
	return events_check_modelled(&setting->events, request->cpu, error);
}

static int read_setting(struct setting *setting, const struct request *request, struct error *error)
{
	const struct skidless_options *options = &request->options;

	*setting = (struct setting){
		.geometry = *request->cpu->memory,
		.branch_filter = options->flags & SKIDLESS_CALL_STACKS ? BRANCH_CALL_STACK : 0,
	};
	if (options->isa && read_isa(setting, options->isa, error))
		return -1;
	if (options->caches && geometry_parse(&setting->geometry, options->caches, error))
		return -1;
	if (options->branch_filter)
		return events_parse_filter(&setting->branch_filter, options->branch_filter, error);
	return 0;
}

/* Adds what the engine has to say to @result. */
static void send_result(struct skidless_result result, const struct request *request,
			const struct engine_result *engine, FILE *caller)
{
	const char *warnings[ENGINE_NR_MISSES + 3] = { 0 };
	struct strings texts = { 0 };
	size_t count = 0;

	for (int miss = 0; miss < ENGINE_NR_MISSES; miss++)
		if (engine->misses[miss])
			warnings[count++] =
				strings_format(&texts, "not measured: %s", engine_miss_text(miss));
	if (request->options.flags & SKIDLESS_REGIONS && !engine->saw_region)
		warnings[count++] = "nothing was measured, as the command entered no region";
	if (engine->randomised)
		warnings[count++] = "addresses stayed random, so runs may differ a little";
	result.summary.status = engine->status;
	result.summary.model = request->cpu->full_name;
	result.summary.warnings = warnings;
	result_send(&result, caller);
	strings_free(&texts);
}

static enum skidless_kind kind_of(const struct event *event, const struct stat_count *count)
{
	if (count->running < count->enabled)
		return SKIDLESS_ESTIMATED;
	return strcmp(events_kind(event->meaning), "exact") ? SKIDLESS_MODELLED : SKIDLESS_EXACT;
}

static int count_job(const void *user, FILE *caller, struct skidless_error *error)
{
	const struct request *request = user;
	struct skidless_total totals[RUN_MAX_EVENTS];
	struct run_taps taps = { 0 };
	struct stat_result run;
	struct setting setting;
	struct error cause;

	if (read_setting(&setting, request, &cause) ||
	    read_events(&setting, request, "instructions", &cause) ||
	    run_stat(&(struct stat_options){ .argv = request->argv,
					     .isa = setting.isa,
					     .cpu = request->cpu,
					     .geometry = &setting.geometry,
					     .events = &setting.events,
					     .taps = &taps,
					     .regions = request->options.flags & SKIDLESS_REGIONS },
		     &run, &cause))
		return worker_report(error, &cause);
	for (size_t i = 0; i < setting.events.count; i++) {
		const struct event *event = &setting.events.items[i];

		totals[i] =
			(struct skidless_total){ event->label ?: event->name, run.totals[i].count,
						 kind_of(event, &run.totals[i]) };
	}
	send_result((struct skidless_result){ .totals = totals, .nr_totals = setting.events.count },
		    request, &run.engine, caller);
	return 0;
}

static int record(const struct request *request, const char *path, struct run_taps *taps,
		  struct record_result *run, struct error *error)
{
	const struct skidless_options *options = &request->options;
	struct setting setting;

	if (read_setting(&setting, request, error) ||
	    read_events(&setting, request,
			run_record_default_event(request->cpu, setting.branch_filter).text, error))
		return -1;
	return run_record(&(struct record_options){ .argv = request->argv,
						    .isa = setting.isa,
						    .regions = options->flags & SKIDLESS_REGIONS,
						    .cpu = request->cpu,
						    .geometry = &setting.geometry,
						    .events = &setting.events,
						    .period = options->period,
						    .frequency = options->frequency,
						    .branch_filter = setting.branch_filter,
						    .addresses = options->flags & SKIDLESS_ACCESSES,
						    .weights = options->flags & SKIDLESS_ACCESSES,
						    .taps = taps,
						    .output = path,
						    .command_line = request->argv },
			  run, error);
}

/* No file has the name until the run is over, so a run that is killed leaves nothing behind. */
static int name_temporary(char path[PATH_MAX], struct error *error)
{
	const char *folder = getenv("TMPDIR");
	uint64_t random[2];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return error_set(error, "cannot name a temporary file: %s", strerror(errno));
	if (snprintf(path, PATH_MAX, "%s/skidless-%" PRIx64 "%" PRIx64,
		     folder && *folder ? folder : P_tmpdir, random[0], random[1]) >= PATH_MAX)
		return error_set(error, "TMPDIR is too long");
	return 0;
}

/* Nor does it keep the name for longer than it must: @path becomes that of a descriptor. */
static int unname_temporary(char path[PATH_MAX], struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		error_set(error, "cannot read %s: %s", path, strerror(errno));
	unlink(path);
	snprintf(path, PATH_MAX, "/proc/self/fd/%d", fd);
	return fd < 0 ? -1 : 0;
}

/* Samples come from the finished file, since a run may thin out those that it has taken. */
static int measure_job(const void *user, FILE *caller, struct skidless_error *error)
{
	const struct request *request = user;
	char temporary[PATH_MAX];
	const char *path = request->options.output ?: temporary;
	struct run_taps taps = { 0 };
	struct record_result run;
	struct error cause;

	if ((path == temporary && name_temporary(temporary, &cause)) ||
	    record(request, path, &taps, &run, &cause) ||
	    (path == temporary && unname_temporary(temporary, &cause)))
		return worker_report(error, &cause);
	send_result((struct skidless_result){ .summary.lost = taps.stats.lost }, request,
		    &run.engine, caller);
	return request->wants_samples ? read_samples(path, request->options.flags, caller, error)
				      : 0;
}

static int take_request(struct request *request, char *const argv[],
			const struct skidless_options *options, struct skidless_error *error)
{
	if (arguments_copy(&request->options, sizeof(request->options), options, error) ||
	    arguments_check_flags(request->options.flags, SKIDLESS_REGIONS | SAMPLING_FLAGS, error))
		return -1;
	if (!argv || !argv[0])
		return fail(error, SKIDLESS_FAILED, "no command to run");
	request->argv = argv;
	request->cpu = arguments_cpu(request->options.model, error);
	return request->cpu ? 0 : -1;
}

static int check_counting(const struct skidless_options *options, struct skidless_error *error)
{
	if (options->flags & SAMPLING_FLAGS || options->period || options->frequency ||
	    options->branch_filter || options->output)
		return fail(error, SKIDLESS_FAILED,
			    "options for samples need skidless_measure(), not skidless_count()");
	return 0;
}

static int check_sampling(const struct request *request, struct skidless_error *error)
{
	const struct skidless_options *options = &request->options;
	const char *problem = NULL;
	struct stat file;

	if (options->period && options->frequency)
		problem = "give either a period or a frequency";
	else if (options->period > INT64_MAX || options->frequency > MAX_FREQUENCY)
		problem = "a period must be below 2^63, and a frequency at most 1000000";
	else if (options->flags & SKIDLESS_CALL_STACKS && options->branch_filter)
		problem = "the LBR holds either call stacks or branches; ask for one of them";
	else if (options->flags & SKIDLESS_ACCESSES && !options->events)
		problem = "accesses need their events, such as mem-loads:upp,mem-stores:upp";
	else if (!options->output && !request->wants_samples)
		problem = "the samples need a callback or an output";
	else if (options->output && !strcmp(options->output, "-"))
		problem = "cannot record to '-', as standard output is the command's; name a file";
	else if (options->output && request->wants_samples && !stat(options->output, &file) &&
		 !S_ISREG(file.st_mode))
		problem = "with a callback, the output must be a regular file";
	return problem ? fail(error, SKIDLESS_FAILED, "%s", problem) : 0;
}

struct skidless_result *skidless_count(char *const argv[], const struct skidless_options *options,
				       struct skidless_error *error)
{
	struct request request = { 0 };

	if (take_request(&request, argv, options, error) || check_counting(&request.options, error))
		return NULL;
	return call_run(&(struct call){ .job = count_job, .request = &request }, error);
}

struct skidless_result *skidless_measure(char *const argv[], const struct skidless_options *options,
					 skidless_sample_fn *on_sample, void *user,
					 struct skidless_error *error)
{
	struct request request = { .wants_samples = on_sample };

	if (take_request(&request, argv, options, error) || check_sampling(&request, error))
		return NULL;
	return call_run(&(struct call){ measure_job, &request, on_sample, user }, error);
}
