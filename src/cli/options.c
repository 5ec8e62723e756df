/* The reading of a command line. */
#include "cli/options.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/process.h"
#include "cli/text.h"
#include "measure/backends/perf_event/hardware.h"
#include "measure/geometry.h"
#include "measure/names.h"

#define MAX_OPTIONS    32
#define LISTS_VARIABLE "SKIDLESS_EVENT_LISTS"

enum {
	OPTION_WORD = 1, /* what getopt_long() calls an argument that is no option */
	OPTION_EVENT_LISTS = 256,
	OPTION_PMU,
	OPTION_MODEL, /* this and those after it imply the model */
	OPTION_CACHE,
	OPTION_ISA,
	OPTION_REGIONS,
	OPTION_FIRST_TAP,
};

static const struct shared_option {
	unsigned needs; /* enum command_takes */
	struct option option;
	const char *letter, *help;
} shared_options[] = {
	{ TAKES_EVENTS, { "event", required_argument, NULL, 'e' }, "e:", "" },
	{ TAKES_OUTPUT, { "output", required_argument, NULL, 'o' }, "o:", "" },
	{ TAKES_MODEL,
	  { "model", required_argument, NULL, OPTION_MODEL },
	  "",
	  "      --model NAME           the CPU, from those below; by default " CPU_DEFAULT "\n" },
	{ TAKES_EVENT_LISTS,
	  { "event-lists", required_argument, NULL, OPTION_EVENT_LISTS },
	  "",
	  "      --event-lists DIR      a copy of github.com/intel/perfmon, for all of\n"
	  "                             Intel's names; by default $" LISTS_VARIABLE "\n" },
	{ TAKES_PROGRAM,
	  { "cache", required_argument, NULL, OPTION_CACHE },
	  "",
	  "      --cache LIST           other caches and TLBs, as SIZE[:WAYS[:CYCLES]]:\n"
	  "                             L1=32K:8,L2=1M:16:14,L3=8M:16,dtlb=64,prefetch=off\n" },
	{ TAKES_PROGRAM,
	  { "isa", required_argument, NULL, OPTION_ISA },
	  "",
	  "      --isa LEVEL            show the program a fixed CPU, so that counts repeat\n"
	  "                             across machines: x86-64-v2, x86-64-v3 or x86-64-v4\n" },
	{ TAKES_PROGRAM,
	  { "regions", no_argument, NULL, OPTION_REGIONS },
	  "",
	  "      --regions              only between the marks of <skidless/regions.h>\n" },
	{ TAKES_PROGRAM,
	  { "pmu", required_argument, NULL, OPTION_PMU },
	  "",
	  "      --pmu auto|hardware|model\n"
	  "                             where numbers come from; by default $" PMU_VARIABLE ",\n"
	  "                             or auto\n" },
	{ TAKES_PROGRAM,
	  { "driver-stats", required_argument, NULL, OPTION_FIRST_TAP + TAP_STATS },
	  "",
	  "      --driver-stats FILE    write the driver's interrupts and costs as JSON\n" },
	{ TAKES_PROGRAM,
	  { "trace-msr", required_argument, NULL, OPTION_FIRST_TAP + TAP_REGISTERS },
	  "",
	  "      --trace-msr FILE       write a line for each of its register accesses\n" },
	{ TAKES_PROGRAM,
	  { "raw-pebs", required_argument, NULL, OPTION_FIRST_TAP + TAP_RECORDS },
	  "",
	  "      --raw-pebs FILE        write the bytes of its PEBS buffers, for 'decode'\n" },
	{ 0,
	  { "help", no_argument, NULL, 'h' },
	  "h",
	  "  -h, --help                 show this help\n" },
};

struct reader {
	int argc;
	char **argv; /* from the command's name on */
	const struct command_syntax *syntax;
	void *request;
	struct shared_options *shared;
	bool help, names_model;
	const char *lists;
	size_t nr_words;
	VECTOR(const char *) cache_texts; /* read last, as they depend on the model */
};

static bool takes(const struct command_syntax *syntax, unsigned wanted)
{
	return (syntax->takes & wanted) == wanted;
}

static void print_help(const struct command_syntax *syntax)
{
	fputs(syntax->usage, stdout);
	for (size_t i = 0; i < ARRAY_SIZE(shared_options); i++)
		if (takes(syntax, shared_options[i].needs))
			fputs(shared_options[i].help, stdout);
	if (takes(syntax, TAKES_MODEL))
		printf("\nCPUs: %s\n", names_of_cpus().text);
	if (takes(syntax, TAKES_EVENTS))
		puts("\n'skidless list' shows the events. Raw codes (r00c4), terms (cpu/event=0xc4/),\n"
		     "modifiers (:upp) and groups ({a,b}) are as in perf.");
	printf("\nExamples:\n%s", syntax->examples);
	if (takes(syntax, TAKES_PROGRAM))
		puts("\nThe exit status is the program's, or 125 if skidless fails, 126 if the program\n"
		     "cannot be run and 127 if it is not found.");
}

int options_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *number, struct error *error)
{
	if (word_to_number(word_of(text), number) && *number >= min && *number <= max)
		return 0;
	return error_set(error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			 option, min, max, text);
}

static int refuse_word(const struct command_syntax *syntax, const char *command, const char *word,
		       struct error *error)
{
	if (strstr(syntax->letters, "i:"))
		return error_set(error, "unexpected argument '%s'; to read a file, give -i FILE",
				 word);
	if (takes(syntax, TAKES_EVENTS))
		return error_set(error,
				 "unexpected argument '%s'; events follow -e, with commas between",
				 word);
	return error_set(error, "unexpected argument '%s'; see 'skidless %s --help'", word,
			 command);
}

static int take_word(struct reader *reader, char *word, struct error *error)
{
	if (!takes(reader->syntax, TAKES_WORDS))
		return refuse_word(reader->syntax, reader->argv[0], word, error);
	reader->shared->words[reader->nr_words++] = word;
	return 0;
}

static int take_shared(struct reader *reader, int option, struct error *error)
{
	switch (option) {
	case 'e':
		VECTOR_PUSH(&reader->shared->event_texts, optarg);
		return 0;
	case 'o':
		reader->shared->output = optarg;
		return *optarg ? 0 : error_set(error, "-o needs the name of a file");
	case OPTION_MODEL:
		reader->names_model = true;
		reader->shared->cpu = names_find_cpu(optarg, error);
		return reader->shared->cpu ? 0 : -1;
	case OPTION_EVENT_LISTS:
		reader->lists = optarg;
		return *optarg ? 0 : error_set(error, "--event-lists needs the name of a folder");
	case OPTION_CACHE:
		VECTOR_PUSH(&reader->cache_texts, optarg);
		return 0;
	case OPTION_ISA:
		reader->shared->isa = names_find_isa(optarg, error);
		return reader->shared->isa ? 0 : -1;
	case OPTION_REGIONS:
		reader->shared->regions = true;
		return 0;
	case OPTION_PMU:
		reader->shared->pmu_text = optarg;
		return 0;
	case 'h':
		reader->help = true;
		return 0;
	default:
		reader->shared->taps[option - OPTION_FIRST_TAP] = optarg;
		return *optarg ? 0 : error_set(error, "an output option needs the name of a file");
	}
}

static int take(struct reader *reader, int option, struct error *error)
{
	if (option == OPTION_WORD)
		return take_word(reader, optarg, error);
	for (const struct shared_option *row = shared_options;
	     row < shared_options + ARRAY_SIZE(shared_options); row++) {
		if (row->option.val != option || !takes(reader->syntax, row->needs))
			continue;
		if (option >= OPTION_MODEL)
			reader->shared->model_option = row->option.name;
		return take_shared(reader, option, error);
	}
	return reader->syntax->take(reader->request, option, optarg, error);
}

/* Words what getopt_long() found wrong in the argument @word. */
static int refuse(const struct reader *reader, int verdict, const char *word, struct error *error)
{
	const char letter[] = { '-', optopt, '\0' };
	bool is_long = !strncmp(word, "--", 2);
	const char *name = is_long ? word : letter;

	if (verdict == ':')
		return error_set(error, "option '%s' needs a value", name);
	if (is_long && optopt)
		return error_set(error, "option '%.*s' takes no value", (int)strcspn(word, "="),
				 word);
	return error_set(error, "unknown option '%s'; see 'skidless %s --help'", name,
			 reader->argv[0]);
}

struct getopt_tables {
	struct option names[MAX_OPTIONS];
	char letters[4 * MAX_OPTIONS];
};

static void fill_tables(struct getopt_tables *tables, const struct command_syntax *syntax)
{
	/* '+' stops at the program, '-' hands over words; ':' tells a missing value apart. */
	char *end = stpcpy(tables->letters, takes(syntax, TAKES_PROGRAM) ? "+:" : "-:");
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(shared_options); i++) {
		if (takes(syntax, shared_options[i].needs)) {
			tables->names[count++] = shared_options[i].option;
			end = stpcpy(end, shared_options[i].letter);
		}
	}
	for (const struct option *own = syntax->names; own->name; own++) {
		assert(count + 1 < MAX_OPTIONS);
		tables->names[count++] = *own;
	}
	snprintf(end, tables->letters + sizeof(tables->letters) - end, "%s", syntax->letters);
}

static int take_rest(struct reader *reader, struct error *error)
{
	if (takes(reader->syntax, TAKES_PROGRAM)) {
		reader->shared->program = reader->argv + optind;
		if (reader->shared->pid && optind < reader->argc)
			return error_set(
				error,
				"give either -p or a program; to stop after a time, add --duration SECONDS");
		if (reader->shared->pid || optind < reader->argc)
			return 0;
		return error_set(error, "no program to run; try 'skidless %s -- PROGRAM'",
				 reader->argv[0]);
	}
	for (int i = optind; i < reader->argc; i++)
		if (take_word(reader, reader->argv[i], error))
			return -1;
	return 0;
}

static int take_all(struct reader *reader, struct error *error)
{
	struct getopt_tables tables = { 0 };

	fill_tables(&tables, reader->syntax);
	optind = 0; /* makes getopt_long() start afresh, at 1 */
	while (!reader->help) {
		const char *word = reader->argv[optind ?: 1];
		int option =
			getopt_long(reader->argc, reader->argv, tables.letters, tables.names, NULL);

		if (option == -1)
			return take_rest(reader, error);
		if (option == '?' || option == ':')
			return refuse(reader, option, word, error);
		if (take(reader, option, error))
			return -1;
	}
	return 0;
}

static const char *choose_lists(const struct reader *reader)
{
	const char *variable = getenv(LISTS_VARIABLE);

	/* A run with the default events has no use for a list, and should not wait for one. */
	if (reader->lists ||
	    (takes(reader->syntax, TAKES_PROGRAM) && !reader->shared->event_texts.count))
		return reader->lists;
	return variable && *variable ? variable : NULL;
}

static int read_events(const struct reader *reader, struct error *error)
{
	struct shared_options *shared = reader->shared;
	bool runs = takes(reader->syntax, TAKES_PROGRAM);

	shared->lists = choose_lists(reader);
	shared->catalogue = catalogue_open(shared->cpu, shared->smt, shared->lists, error);
	if (!shared->catalogue)
		return -1;
	if (!runs && catalogue_warning(shared->catalogue))
		text_say("warning: %s", catalogue_warning(shared->catalogue));
	if (runs)
		catalogue_admit_software(shared->catalogue);
	for (size_t i = 0; i < shared->event_texts.count; i++)
		if (events_parse(&shared->events, shared->catalogue, shared->event_texts.items[i],
				 error))
			return -1;
	return 0;
}

/* Without --model, a run that wants branch counters gets the first CPU that has them. */
static int read_events_for_a_cpu(const struct reader *reader, struct error *error)
{
	struct shared_options *shared = reader->shared;
	int result = read_events(reader, error);

	for (size_t i = 0; i < shared->events.count; i++)
		shared->wants_branch_counters |=
			!!(shared->events.items[i].spec.branch_filter & BRANCH_COUNTERS);
	if (reader->names_model || !shared->wants_branch_counters ||
	    !takes(reader->syntax, TAKES_PROGRAM))
		return result;
	events_free(&shared->events);
	shared->events = (struct event_list){ 0 };
	catalogue_close(shared->catalogue);
	for (shared->cpu = cpus; !shared->cpu->logging_counters;)
		shared->cpu++;
	return read_events(reader, error);
}

static int read_geometry(const struct reader *reader, struct error *error)
{
	struct shared_options *shared = reader->shared;

	shared->geometry = *shared->cpu->memory;
	for (size_t i = 0; i < reader->cache_texts.count; i++)
		if (geometry_parse(&shared->geometry, reader->cache_texts.items[i], error))
			return -1;
	return 0;
}

static int fail(const struct reader *reader, const struct error *error, int status)
{
	text_say("%s", error->message);
	return takes(reader->syntax, TAKES_PROGRAM) ? EXIT_OUR_FAILURE : status;
}

static int read_all(struct reader *reader)
{
	struct error error;

	if (take_all(reader, &error))
		return fail(reader, &error, EXIT_USAGE);
	if (reader->help) {
		print_help(reader->syntax);
		return process_flush_output();
	}
	if (takes(reader->syntax, TAKES_PROGRAM) &&
	    measure_read_pmu(&reader->shared->pmu, "--pmu", reader->shared->pmu_text, &error))
		return fail(reader, &error, EXIT_USAGE);
	if (takes(reader->syntax, TAKES_EVENT_LISTS) && read_events_for_a_cpu(reader, &error))
		return fail(reader, &error, EXIT_FAILURE);
	return read_geometry(reader, &error) ? fail(reader, &error, EXIT_USAGE) : OPTIONS_GO_ON;
}

int options_read(int argc, char **argv, const struct command_syntax *syntax, void *request,
		 struct shared_options *shared)
{
	struct reader reader = {
		.argc = argc - 1,
		.argv = argv + 1,
		.syntax = syntax,
		.request = request,
		.shared = shared,
	};
	int status;

	*shared = (struct shared_options){
		.words = memory_new(argc, sizeof(*shared->words)),
		.cpu = cpu_find(CPU_DEFAULT),
		.smt = true,
	};
	status = read_all(&reader);
	free(reader.cache_texts.items);
	if (status != OPTIONS_GO_ON)
		options_free(shared);
	return status;
}

void options_free(struct shared_options *shared)
{
	events_free(&shared->events);
	catalogue_close(shared->catalogue);
	hardware_free(shared->hardware);
	free(shared->event_texts.items);
	free(shared->words);
}
