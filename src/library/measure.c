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
#include "measure/backends/perf_event/hardware.h"
#include "measure/geometry.h"
#include "measure/measure.h"
#include "measure/names.h"

#define SAMPLING_FLAGS (SKIDLESS_CALL_STACKS | SKIDLESS_ACCESSES | SKIDLESS_SOURCE_LINES)

struct measure_arguments {
	char *const *argv;
	struct skidless_options options;
	const struct cpu *cpu;
	bool wants_samples;
};

/* What the texts among the options say. The worker's end releases it. */
struct library_setting {
	const struct measure_arguments *request;
	enum pmu pmu;
	struct hardware *hardware; /* or NULL, for the model */
	const struct isa *isa;
	struct memory_geometry geometry;
	uint64_t branch_filter;
	struct event_list events;
};

static int read_modelled_events(struct library_setting *setting, const char *text,
				struct error *error)
{
	const struct skidless_options *options = &setting->request->options;
	struct catalogue *catalogue =
		catalogue_open(setting->request->cpu, true, options->event_lists, error);

	if (!catalogue)
		return -1;
	catalogue_admit_software(catalogue);
	events_free(&setting->events);
	if (events_parse(&setting->events, catalogue, text, error))
		return -1;
	events_suit_to_model(&setting->events, catalogue);
	if (options->flags & SKIDLESS_ACCESSES &&
	    events_add_companions(&setting->events, catalogue, error))
		return -1;
	return run_check_event_count(&setting->events, error);
}

static int read_events(struct library_setting *setting, enum pmu pmu, bool samples,
		       struct error *error)
{
	const struct measure_arguments *request = setting->request;
	struct event_text usual = { "instructions" };

	setting->hardware = NULL;
	if (pmu == PMU_MODEL) {
		if (samples)
			usual = run_record_default_event(request->cpu, setting->branch_filter);
		return read_modelled_events(setting, request->options.events ?: usual.text, error);
	}
	setting->hardware = hardware_new("", request->options.event_lists, error);
	if (!setting->hardware)
		return -1;
	if (samples)
		usual = hardware_default_event(setting->hardware, setting->branch_filter,
					       setting->pmu == PMU_HARDWARE);
	return hardware_add_events(setting->hardware, request->options.events ?: usual.text, error);
}

static int read_pmu(struct library_setting *setting, struct error *error)
{
	const struct skidless_options *options = &setting->request->options;

	if (measure_read_pmu(&setting->pmu, "pmu", options->pmu, error))
		return -1;
	if (!options->model && !options->isa && !options->caches &&
	    !(options->flags & SKIDLESS_REGIONS))
		return 0;
	if (options->pmu && setting->pmu == PMU_HARDWARE)
		return error_set(error,
				 "a model, an ISA, caches and regions are not for the hardware");
	setting->pmu = PMU_MODEL;
	return 0;
}

static int read_setting(struct library_setting *setting, const struct measure_arguments *request,
			struct error *error)
{
	const struct skidless_options *options = &request->options;

	*setting = (struct library_setting){
		.request = request,
		.geometry = *request->cpu->memory,
		.branch_filter = options->flags & SKIDLESS_CALL_STACKS ? BRANCH_CALL_STACK : 0,
	};
	if (read_pmu(setting, error))
		return -1;
	if (options->isa) {
		setting->isa = names_find_isa(options->isa, error);
		if (!setting->isa)
			return -1;
	}
	if (options->caches && geometry_parse(&setting->geometry, options->caches, error))
		return -1;
	if (options->branch_filter)
		return events_parse_filter(&setting->branch_filter, options->branch_filter, error);
	return 0;
}

/* Adds what the engine has to say to @result. */
static void send_result(struct skidless_result result, const struct library_setting *setting,
			const struct engine_result *engine, FILE *caller)
{
	const struct measure_arguments *request = setting->request;
	const char *warnings[ARRAY_SIZE(engine->fallbacks.items) + 3] = { 0 };
	struct strings texts = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < engine->fallbacks.count; i++)
		warnings[count++] =
			strings_format(&texts, RESULT_GAP "%s",
				       engine_fallback_describe(&engine->fallbacks.items[i]).text);
	if (request->options.flags & SKIDLESS_REGIONS && !engine->saw_region)
		warnings[count++] = "nothing was measured, as the command entered no region";
	if (engine->randomised)
		warnings[count++] = "addresses stayed random, so runs may differ a little";
	result.summary.status = engine->status;
	result.summary.model = setting->hardware ? NULL : request->cpu->full_name;
	result.summary.incomplete = engine->fallbacks.count;
	result.summary.warnings = warnings;
	result_send(&result, caller);
	strings_free(&texts);
}

static struct stat_options stat_options_of(const struct library_setting *setting)
{
	return (struct stat_options){
		.hardware = setting->hardware,
		.argv = setting->request->argv,
		.isa = setting->isa,
		.cpu = setting->request->cpu,
		.geometry = &setting->geometry,
		.events = setting->hardware ? setting->hardware->lists : &setting->events,
		.regions = setting->request->options.flags & SKIDLESS_REGIONS,
	};
}

static int prepare_counting(void *user, enum pmu pmu, struct error *error)
{
	struct stat_options options;

	if (read_events(user, pmu, false, error))
		return -1;
	options = stat_options_of(user);
	return measure_prepare_stat(&options, error);
}

static int count(struct library_setting *setting, struct stat_result *run, struct error *error)
{
	struct run_taps taps = { 0 };
	struct stat_options options;
	struct pmu_choice choice;

	if (read_events(setting, PMU_MODEL, false, error) ||
	    measure_choose(&choice, setting->pmu, measure_first_for_counts(&setting->events),
			   prepare_counting, setting, error))
		return -1;
	options = stat_options_of(setting);
	options.taps = &taps;
	return measure_stat(&options, run, error);
}

static enum skidless_kind kind_of(const struct library_setting *setting,
				  const struct stat_result *run, size_t index)
{
	static const enum skidless_kind kinds[] = {
		[NUMBER_MEASURED] = SKIDLESS_MEASURED,
		[NUMBER_EXACT] = SKIDLESS_EXACT,
		[NUMBER_MODELLED] = SKIDLESS_MODELLED,
		[NUMBER_ESTIMATED] = SKIDLESS_ESTIMATED,
	};
	const struct stat_options options = stat_options_of(setting);

	return kinds[stat_kind(&options, index, run->totals[index], &run->engine.fallbacks)];
}

static int count_job(const void *request, FILE *caller, struct skidless_error *error)
{
	struct skidless_total totals[RUN_MAX_EVENTS];
	const struct event_list *events;
	struct stat_result run;
	struct library_setting setting;
	struct error cause;

	if (read_setting(&setting, request, &cause) || count(&setting, &run, &cause))
		return worker_report(error, &cause);
	events = stat_options_of(&setting).events;
	for (size_t i = 0; i < events->count; i++) {
		const struct event *event = &events->items[i];

		if (run.totals[i].enabled && !run.totals[i].running)
			return fail(error, SKIDLESS_FAILED, "'%s' never had a counter",
				    event->name);
		totals[i] =
			(struct skidless_total){ event->label ?: event->name, run.totals[i].count,
						 kind_of(&setting, &run, i) };
	}
	send_result((struct skidless_result){ .totals = totals, .nr_totals = events->count },
		    &setting, &run.engine, caller);
	return 0;
}

static struct record_options record_options_of(const struct library_setting *setting)
{
	const struct skidless_options *options = &setting->request->options;
	const struct stat_options common = stat_options_of(setting);
	bool frame_pointers =
		options->flags & SKIDLESS_CALL_STACKS && setting->hardware &&
		hardware_needs_frame_pointers(setting->hardware, setting->pmu == PMU_HARDWARE);

	return (struct record_options){
		.hardware = common.hardware,
		.argv = common.argv,
		.isa = common.isa,
		.regions = common.regions,
		.cpu = common.cpu,
		.geometry = common.geometry,
		.events = common.events,
		.period = options->period,
		.frequency = options->frequency,
		.branch_filter = frame_pointers ? 0 : setting->branch_filter,
		.frame_pointers = frame_pointers,
		.addresses = options->flags & SKIDLESS_ACCESSES,
		.weights = options->flags & SKIDLESS_ACCESSES,
		.command_line = common.argv,
	};
}

static int prepare_sampling(void *user, enum pmu pmu, struct error *error)
{
	struct record_options options;

	if (read_events(user, pmu, true, error))
		return -1;
	options = record_options_of(user);
	return measure_prepare_record(&options, error);
}

static int record(struct library_setting *setting, const char *path, struct run_taps *taps,
		  struct record_result *run, struct error *error)
{
	struct record_options options;
	struct pmu_choice choice;

	if (measure_choose(&choice, setting->pmu, PMU_HARDWARE, prepare_sampling, setting, error))
		return -1;
	options = record_options_of(setting);
	options.taps = taps;
	options.output = path;
	return measure_record(&options, run, error);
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
	const struct measure_arguments *request = user;
	char temporary[PATH_MAX];
	const char *path = request->options.output ?: temporary;
	struct run_taps taps = { 0 };
	struct record_result run;
	struct library_setting setting;
	struct error cause;

	if ((path == temporary && name_temporary(temporary, &cause)) ||
	    read_setting(&setting, request, &cause) ||
	    record(&setting, path, &taps, &run, &cause) ||
	    (path == temporary && unname_temporary(temporary, &cause)))
		return worker_report(error, &cause);
	send_result((struct skidless_result){ .summary.lost = taps.stats.lost + run.overflowed +
							      run.dropped },
		    &setting, &run.engine, caller);
	return request->wants_samples ? read_samples(path, request->options.flags, caller, error)
				      : 0;
}

static int take_request(struct measure_arguments *request, char *const argv[],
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

static int check_sampling(const struct measure_arguments *request, struct skidless_error *error)
{
	const struct skidless_options *options = &request->options;
	const char *problem = NULL;
	struct stat file;

	if (options->period && options->frequency)
		problem = "give either a period or a frequency";
	else if (options->period > INT64_MAX || options->frequency > RUN_MAX_FREQUENCY)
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
	struct measure_arguments request = { 0 };

	if (take_request(&request, argv, options, error) || check_counting(&request.options, error))
		return NULL;
	return call_run(&(struct worker_call){ .job = count_job, .request = &request }, error);
}

struct skidless_result *skidless_measure(char *const argv[], const struct skidless_options *options,
					 skidless_sample_fn *on_sample, void *user,
					 struct skidless_error *error)
{
	struct measure_arguments request = { .wants_samples = on_sample };

	if (take_request(&request, argv, options, error) || check_sampling(&request, error))
		return NULL;
	return call_run(&(struct worker_call){ measure_job, &request, on_sample, user }, error);
}
