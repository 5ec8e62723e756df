/* The reading of a command line. */
#include "cli/options.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define MAX_OPTIONS 32
#define WORD_SIZE   32

/* Stop at the program's name, and tell a missing value from an unknown option. */
#define SHARED_LETTERS "+:e:o:h"

static const struct option shared_names[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "output", required_argument, NULL, 'o' },
	{ "model", required_argument, NULL, OPTION_MODEL },
	{ "pmu", required_argument, NULL, OPTION_PMU },
	{ "help", no_argument, NULL, 'h' },
};

struct reader {
	int argc;
	char **argv; /* from the command's name on */
	const struct command_syntax *syntax;
	void *request;
	struct shared_options *shared;
	VECTOR(const char *) event_lists; /* read last, as they depend on the model */
};

static void print_help(const struct command_syntax *syntax)
{
	fputs(syntax->usage, stdout);
	puts("      --model NAME           the CPU to model: " CPU_DEFAULT " (Sapphire Rapids)\n"
	     "      --pmu auto|model       where numbers come from; both choose the model\n"
	     "  -h, --help                 show this help\n"
	     "\n"
	     "Events count user mode only, and are exact unless marked. Raw codes (r00c4),\n"
	     "terms (cpu/event=0xc4/), modifiers (:upp) and groups ({a,b}) are as in perf.");
	for (const struct event_name *event = event_names; event->name; event++) {
		printf("  %-31s %s\n", event->name, event->summary);
		if (event->alias)
			printf("    or %s\n", event->alias);
	}
	printf("\nExamples:\n%s\n", syntax->examples);
	puts("The exit status is the program's, or 125 if skidless fails, 126 if the program\n"
	     "cannot be run and 127 if it is not found.");
}

/* Copies @text in lower case and without the spaces around it. What is too long becomes "". */
static void tidy_word(const char *text, char word[WORD_SIZE])
{
	size_t length;

	text += strspn(text, " \t");
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (length >= WORD_SIZE)
		length = 0;
	for (size_t i = 0; i < length; i++)
		word[i] = tolower((unsigned char)text[i]);
	word[length] = '\0';
}

int options_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *number, struct error *error)
{
	char word[WORD_SIZE];
	char *end;

	tidy_word(text, word);
	errno = 0;
	*number = strtoull(word, &end, strncmp(word, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)word[0]) || *end || errno || *number < min || *number > max)
		return error_set(
			error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			option, min, max, text);
	return 0;
}

static int take_model(struct shared_options *shared, const char *text, struct error *error)
{
	char word[WORD_SIZE];

	tidy_word(text, word);
	shared->cpu = cpu_find(word);
	if (!shared->cpu)
		return error_set(error, "unknown model '%s'; this version has " CPU_DEFAULT, text);
	return 0;
}

static int take_pmu(const char *text, struct error *error)
{
	char word[WORD_SIZE];

	tidy_word(text, word);
	if (!strcmp(word, "auto") || !strcmp(word, "model"))
		return 0;
	if (!strcmp(word, "hardware"))
		return error_set(error, "this version cannot use hardware counters; "
					"use --pmu model, or perf");
	return error_set(error, "--pmu takes auto or model, not '%s'", text);
}

static int take(struct reader *reader, int option, struct error *error)
{
	switch (option) {
	case 'e':
		VECTOR_PUSH(&reader->event_lists, optarg);
		return 0;
	case 'o':
		reader->shared->output = optarg;
		return *optarg ? 0 : error_set(error, "-o needs the name of a file");
	case OPTION_MODEL:
		return take_model(reader->shared, optarg, error);
	case OPTION_PMU:
		return take_pmu(optarg, error);
	case 'h':
		print_help(reader->syntax);
		reader->shared->help = true;
		return 0;
	default:
		return reader->syntax->take(reader->request, option, optarg, error);
	}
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

static int take_all(struct reader *reader, struct error *error)
{
	struct option names[MAX_OPTIONS] = { 0 };
	size_t count = ARRAY_SIZE(shared_names);
	char letters[2 * MAX_OPTIONS];

	memcpy(names, shared_names, sizeof(shared_names));
	for (const struct option *own = reader->syntax->names; own->name; own++) {
		assert(count + 1 < MAX_OPTIONS);
		names[count++] = *own;
	}
	snprintf(letters, sizeof(letters), SHARED_LETTERS "%s", reader->syntax->letters);

	while (!reader->shared->help) {
		const char *word = reader->argv[optind];
		int option = getopt_long(reader->argc, reader->argv, letters, names, NULL);

		if (option == -1)
			break;
		if (option == '?' || option == ':')
			return refuse(reader, option, word, error);
		if (take(reader, option, error))
			return -1;
	}
	return 0;
}

static int finish(const struct reader *reader, struct error *error)
{
	struct shared_options *shared = reader->shared;

	for (size_t i = 0; i < reader->event_lists.count; i++)
		if (events_parse(&shared->events, shared->cpu, reader->event_lists.items[i], error))
			return -1;
	shared->program = reader->argv + optind;
	if (!shared->program[0])
		return error_set(error, "no program to run; try 'skidless %s -- PROGRAM'",
				 reader->argv[0]);
	return 0;
}

int options_read(int argc, char **argv, const struct command_syntax *syntax, void *request,
		 struct shared_options *shared, struct error *error)
{
	struct reader reader = {
		.argc = argc - 1,
		.argv = argv + 1,
		.syntax = syntax,
		.request = request,
		.shared = shared,
	};
	int result;

	*shared = (struct shared_options){ .cpu = cpu_find(CPU_DEFAULT) };
	result = take_all(&reader, error);
	if (!result && !shared->help)
		result = finish(&reader, error);
	free(reader.event_lists.items);
	return result;
}
