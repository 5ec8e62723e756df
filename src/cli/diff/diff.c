/* skidless diff: compares two results, and can fail on a rise. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/diff/input.h"
#include "cli/diff/output.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/text.h"

#define MAX_LIMIT 1000000 /* percent */

struct diff_request {
	struct input input; /* what both recordings are opened with */
	bool is_gate;
	uint64_t limit; /* see LIMIT_PER_PERCENT */
};

static int take_limit(void *user, const struct option_use *use, struct error *error)
{
	struct diff_request *request = user;
	const char *number = use->value + strspn(use->value, " \t+");
	char *end;
	double percent = strtod(number, &end);
	bool is_decimal = end > number && end == number + strspn(number, "0123456789.");

	end += strspn(end, " \t");
	end += *end == '%';
	if (!is_decimal || end[strspn(end, " \t\r\n")] || percent > MAX_LIMIT)
		return error_set(error,
				 "--fail-above takes a percentage from 0 to %d, such as 0.5%%, "
				 "not '%s'",
				 MAX_LIMIT, use->value);
	request->is_gate = true;
	request->limit = llround(percent * LIMIT_PER_PERCENT);
	return 0;
}

static int refuse_input(void *user, const struct option_use *use, struct error *error)
{
	(void)user;
	return error_set(error, "diff takes its two files without %s", use->name);
}

static const struct option_row option_rows[] = {
	{ 0, "fail-above", "PERCENT",
	  "exit with 1 if an event's total rose by more, or if\n"
	  "the results cannot show that it did not",
	  .take = take_limit },
	{ 0, "json", NULL, "print one JSON object", OPTION_FLAG(input, json) },
	{ 0, "input", "FILE", .take = refuse_input },
	{ .help = "For recordings:" },
	{ .rows = input_filter_options },
	{ 0 },
};

static const struct command_syntax syntax = {
	.words = COMPLETE_FILES,
	.options = option_rows,
	.usage = "Usage: skidless diff [OPTION]... BEFORE AFTER\n"
		 "Compare two recordings, or two results of 'stat --json'. - is standard input.\n",
	.examples = "  skidless diff perf.data.old perf.data\n"
		    "  skidless diff main.json branch.json --fail-above 1%\n",
};

/* The first byte of @fd, which stays unread even in a pipe; or 0. */
static char peek(int fd)
{
	char first = 0;
	int copy[2];

	if (pread(fd, &first, 1, 0) >= 0 || pipe2(copy, O_CLOEXEC))
		return first;
	if (tee(fd, copy[1], 1, 0) == 1 && read(copy[0], &first, 1) != 1)
		first = 0;
	close(copy[0]);
	close(copy[1]);
	return first;
}

/* perf.data is a folder, or starts with PERFILE2 or its reverse. No JSON object starts so. */
static bool is_recording(int fd)
{
	const char first = peek(fd);
	struct stat status;

	return first == 'P' || first == '2' || (!fstat(fd, &status) && S_ISDIR(status.st_mode));
}

static int fail(const struct error *error)
{
	text_say("%s", error->message);
	return EXIT_FAILURE;
}

static int read_recording(const struct diff_request *request, const char *path,
			  struct strings *strings, struct result *result)
{
	struct input input = request->input;

	input.path = path;
	if (input_open(&input))
		return EXIT_FAILURE;
	diff_read_recording(&input, strings, result);
	result->is_damaged = input_close(&input, NULL);
	return EXIT_SUCCESS;
}

static int read_counts(const struct diff_request *request, FILE *file, struct strings *strings,
		       struct result *result)
{
	struct error error;

	if (diff_read_counts(file, strings, result, &error))
		return fail(&error);
	if (!request->input.has_filter)
		return EXIT_SUCCESS;
	text_say("filters choose samples, and %s has only counts", result->name);
	return EXIT_USAGE;
}

/* Returns an exit status, and has said what is wrong. */
static int read_result(const struct diff_request *request, const char *path,
		       struct strings *strings, struct result *result)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	int status;

	if (!file) {
		text_say("cannot open %s: %s", path, strerror(errno));
		return EXIT_FAILURE;
	}
	result->name = file == stdin ? "standard input" : path;
	if (is_recording(fileno(file)))
		status = read_recording(request, path, strings, result);
	else
		status = read_counts(request, file, strings, result);
	if (file != stdin)
		fclose(file);
	return status;
}

static double limit_percent(const struct diff_request *request)
{
	return (double)request->limit / LIMIT_PER_PERCENT;
}

/* Names the function that rose most, unless that may be chance. */
static const char *culprit_of(struct strings *strings, const struct event_change *change)
{
	TABLE_FOR_EACH(struct function_change, row, &change->functions)
		if (row->amounts[AFTER].total > row->amounts[BEFORE].total &&
		    !comparison_is_noise(row))
			return strings_format(strings, "; most in %s (%s)", row->key.function,
					      row->key.library);
	return "";
}

/* Why the event fails the gate, or NULL. */
static const char *failure_of(const struct diff_request *request, struct comparison *comparison,
			      const struct event_change *change)
{
	const struct result_event *before = change->sides[BEFORE], *after = change->sides[AFTER];
	enum gate_outcome outcome = comparison_judge(change, request->limit);
	struct strings *strings = &comparison->names;

	if (outcome == GATE_UNCHECKED)
		return strings_format(
			strings, "%s cannot be checked: %s has no count of it", before->name,
			comparison->results[before->is_counted ? AFTER : BEFORE].name);
	if (outcome != GATE_ROSE)
		return NULL;
	return strings_format(strings, "%s rose by more than %g%%: %s to %s (%s)%s", before->name,
			      limit_percent(request), text_group_digits(before->amount.total).text,
			      text_group_digits(after->amount.total).text,
			      diff_change_text(before->amount.total, after->amount.total).text,
			      culprit_of(strings, change));
}

static void warn_of_coarseness(const struct diff_request *request,
			       const struct event_change *change)
{
	for (enum side side = 0; side < NR_SIDES && comparison_has_both(change); side++) {
		double samples = (double)change->sides[side]->amount.samples;

		if (samples && samples * limit_percent(request) < 100) {
			text_say("warning: one sample of %s is %.2g%% of its total, which is more "
				 "than the limit; sample more often, or use stat",
				 comparison_event_name(change), 100 / samples);
			return;
		}
	}
}

struct sentences {
	const char **items;
	size_t count, capacity;
};

/* What fails the gate. Without one, these are only the gaps in the results. */
static struct sentences find_failures(const struct diff_request *request,
				      struct comparison *comparison)
{
	struct sentences failures = { 0 };

	for (enum side side = 0; side < NR_SIDES; side++) {
		const struct result *result = &comparison->results[side];

		for (size_t i = 0; i < result->gaps.count; i++)
			VECTOR_PUSH(&failures, strings_format(&comparison->names, "in %s, %s",
							      result->name, result->gaps.items[i]));
	}
	for (size_t i = 0; request->is_gate && i < comparison->events.count; i++) {
		const char *failure = failure_of(request, comparison, &comparison->events.items[i]);

		warn_of_coarseness(request, &comparison->events.items[i]);
		if (failure)
			VECTOR_PUSH(&failures, failure);
	}
	return failures;
}

static void print_json(const struct diff_request *request, const struct comparison *comparison,
		       const struct sentences *failures)
{
	json_t *root = diff_to_json(comparison), *list = json_array();

	for (size_t i = 0; i < failures->count; i++)
		json_array_append_new(list, text_to_json(failures->items[i]));
	if (request->is_gate)
		json_object_set_new(root, "gate",
				    json_pack("{sf sb sO}", "limit_percent", limit_percent(request),
					      "passed", !failures->count, "failures", list));
	json_decref(list);
	text_print_json(stdout, root);
}

static int show(const struct diff_request *request, struct comparison *comparison)
{
	struct sentences failures = find_failures(request, comparison);
	int status;

	if (request->input.json)
		print_json(request, comparison, &failures);
	else
		diff_print(comparison);
	if (!request->input.json && request->is_gate && !failures.count)
		printf("\nPassed: no event rose by more than %g%%.\n", limit_percent(request));
	status = process_flush_output();
	for (size_t i = 0; i < failures.count; i++)
		text_say("%s: %s", request->is_gate ? "failed" : "warning", failures.items[i]);
	free(failures.items);
	if (comparison->results[BEFORE].is_damaged || comparison->results[AFTER].is_damaged)
		return EXIT_FAILURE;
	return request->is_gate && failures.count ? EXIT_FAILURE : status;
}

static int compare(const struct diff_request *request, char *const *paths)
{
	struct comparison comparison = { 0 };
	struct error error;
	int status = EXIT_SUCCESS;

	if (!paths[BEFORE] || !paths[AFTER] || paths[NR_SIDES]) {
		text_say("diff takes two files; see 'skidless diff --help'");
		return EXIT_USAGE;
	}
	if (!strcmp(paths[BEFORE], "-") && !strcmp(paths[AFTER], "-")) {
		text_say("only one of the two files can be standard input");
		return EXIT_USAGE;
	}
	for (enum side side = 0; side < NR_SIDES && !status; side++)
		status = read_result(request, paths[side], &comparison.names,
				     &comparison.results[side]);
	if (!status)
		status = comparison_build(&comparison, &error) ? fail(&error)
							       : show(request, &comparison);
	comparison_free(&comparison);
	return status;
}

int command_diff(int argc, char **argv)
{
	struct diff_request request = { 0 };
	struct shared_options shared;
	int status = options_read(argc, argv, &syntax, &request, &shared);

	if (status == OPTIONS_GO_ON) {
		status = compare(&request, shared.words);
		options_free(&shared);
	}
	filter_free(&request.input.filter);
	return status;
}
