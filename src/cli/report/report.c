/* skidless report: chooses the views of a recording. */
#include "cli/report/report.h"

#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/report/annotate.h"
#include "cli/text.h"

#define ROWS_ALONE  30 /* of a table in the text of a view that was asked for */
#define ROWS_BESIDE 15 /* when we choose, as there may be several */

enum report_view {
	REPORT_CHOSEN, /* by what the file holds */
	REPORT_FUNCTIONS,
	REPORT_CALLERS,
	REPORT_BRANCHES,
	REPORT_BLOCKS,
	REPORT_FOLDED,
	REPORT_SUMMARY,
	REPORT_ANNOTATE,
	REPORT_HTML,
	NR_REPORT_VIEWS,
};

struct report_request {
	struct input input;
	enum report_view view;
	struct report_sort sort;
	const char *function; /* of --callers or --annotate, or NULL */
	const char *page;     /* the path of --html */
	uint64_t limit;	      /* or 0 */
};

static const struct view_kind {
	const char *option;
	const char *member; /* of an event's JSON */
	unsigned wants;
	bool (*applies)(const struct recorded_event *event); /* NULL if it always does */
	const char *lack;				     /* if it applies to no event */
} kinds[NR_REPORT_VIEWS] = {
	[REPORT_FUNCTIONS] = { .option = "--no-children", .member = "functions" },
	[REPORT_CALLERS] = { "--children", "callers", PROFILE_STACKS, profile_has_stacks,
			     "call stacks; record some with 'skidless record -g'" },
	[REPORT_BRANCHES] = { "-b", "branches", PROFILE_BRANCHES, profile_has_branches,
			      "branch stacks; record some with 'skidless record -b'" },
	[REPORT_BLOCKS] = { "--blocks", "blocks", PROFILE_BLOCKS, profile_has_blocks,
			    "stacks of all taken branches; record some with 'skidless record -b'" },
	[REPORT_FOLDED] = { .option = "--folded",
			    .member = "stacks",
			    .wants = PROFILE_STACKS | PROFILE_COMMANDS },
	[REPORT_SUMMARY] = { .option = "--summary" },
	[REPORT_ANNOTATE] = { .option = "--annotate" },
	[REPORT_HTML] = { .option = "--html" },
};

/* For options in any order: only branches and functions have keys, and only branches have ends. */
static int check_sort(const struct report_request *request, struct error *error)
{
	const struct report_sort *sort = &request->sort;
	const bool has_ends = sort->from || sort->to;

	if (request->view == REPORT_CHOSEN || request->view == REPORT_BRANCHES ||
	    (!has_ends && (!sort->keys || request->view == REPORT_FUNCTIONS)))
		return 0;
	return error_set(error, "%s cannot be sorted %s", kinds[request->view].option,
			 has_ends ? "by the ends of branches; use -b" : "with --sort");
}

static int take_view(void *user, const struct option_use *use, struct error *error)
{
	struct report_request *request = user;
	const enum report_view view = use->row->constant;

	if (view == REPORT_HTML && option_text(&request->page, use, error))
		return -1;
	if (view != REPORT_HTML && use->value)
		request->function = use->value;
	/* perf's --no-children only hides a column, so people give it with other views. */
	if (request->view && view == REPORT_FUNCTIONS)
		return 0;
	if (request->view > REPORT_FUNCTIONS && request->view != view)
		return error_set(error, "%s and %s are different views; give one of them",
				 kinds[request->view].option, kinds[view].option);
	request->view = view;
	return check_sort(request, error);
}

static int take_sort(void *user, const struct option_use *use, struct error *error)
{
	struct report_request *request = user;

	return report_sort_add(&request->sort, use->value, error) ?: check_sort(request, error);
}

#define VIEW(view) .take = take_view, .constant = (view)

static const struct option_row option_rows[] = {
	{ 's', "sort", "KEY,...", "one table, by these keys together:\n", take_sort,
	  .choices = REPORT_KEY_LIST },
	{ 0, "no-children", NULL, "only the table of functions", VIEW(REPORT_FUNCTIONS),
	  .alias = "no-branch-stack" },
	{ 0, "children", NULL, "functions with all that they call, and callers",
	  VIEW(REPORT_CALLERS) },
	{ 0, "callers", "FUNCTION", "the callers and callees of one function",
	  VIEW(REPORT_CALLERS) },
	{ 'b', "branch-stack", NULL,
	  "hot and mispredicted branches; a key of --sort may\nend in _from or _to",
	  VIEW(REPORT_BRANCHES) },
	{ 0, "blocks", NULL, "hot blocks, with cycles and branch counters", VIEW(REPORT_BLOCKS),
	  .alias = "total-cycles" },
	{ 0, "annotate", "FUNCTION", "its source and instructions, with their samples",
	  VIEW(REPORT_ANNOTATE) },
	{ 0, "folded", NULL, "a line for each call stack, for flame graphs", VIEW(REPORT_FOLDED) },
	{ 0, "summary", NULL, "totals over the whole file", VIEW(REPORT_SUMMARY) },
	{ 0, "html", "FILE", "write all views, and the source, as one web page", VIEW(REPORT_HTML),
	  .completes = COMPLETE_FILES },
	{ 0, "limit", "N", "", OPTION_NUMBER(report_request, limit, 1, UINT32_MAX) },
	{ 0, "all", NULL, "how many rows to show; JSON and --folded have all\nby default",
	  OPTION_SET(report_request, limit, VIEW_ALL_ROWS) },
	{ 'n', .name = "show-nr-samples" }, /* perf's; we always show the samples */
	{ .rows = input_options },
	{ 0 },
};

static const struct command_syntax syntax = {
	.options = option_rows,
	.usage = "Usage: skidless report [OPTION]...\n"
		 "Show where a recording, ours or perf's, spent its events. By default it shows\n"
		 "functions, with their callers or branches if the file has those; for a memory\n"
		 "recording, it shows what 'mem report' does.\n",
	.examples = "  skidless record -g -- ./prog && skidless report\n"
		    "  skidless report --sort srcline --limit 10\n"
		    "  skidless report -b --sort sym\n",
};

static bool applies(enum report_view view, const struct recorded_event *event)
{
	return !kinds[view].applies || kinds[view].applies(event);
}

static bool is_shown(const struct report_request *request, enum report_view view,
		     const struct recorded_event *event)
{
	if (request->view)
		return view == request->view && applies(view, event);
	if (view == REPORT_FUNCTIONS)
		return !profile_has_stacks(event);
	return (view == REPORT_CALLERS || view == REPORT_BRANCHES) && applies(view, event);
}

static json_t *make_view(const struct report_request *request, enum report_view which,
			 const struct view *view)
{
	const struct report_sort *sort = &request->sort;
	const unsigned both = sort->keys | sort->from | sort->to ? sort->keys : VIEW_BY_ADDRESS;
	const unsigned of_code = both & VIEW_BY_ADDRESS;

	switch (which) {
	case REPORT_CALLERS:
		return view_callers(view, request->function);
	case REPORT_BRANCHES:
		return view_branches(view, both | sort->from, of_code | sort->to);
	case REPORT_BLOCKS:
		return view_blocks(view);
	case REPORT_FOLDED:
		return view_stacks(view);
	default:
		return view_functions(view, sort->keys ?: VIEW_BY_FUNCTION);
	}
}

static size_t row_limit(const struct report_request *request)
{
	if (request->limit)
		return request->limit;
	if (request->input.json || request->view == REPORT_FOLDED)
		return VIEW_ALL_ROWS;
	return request->view ? ROWS_ALONE : ROWS_BESIDE;
}

/* An object for each event that has samples and something to show. */
static json_t *make_events(const struct report_request *request, const struct profile *profile)
{
	json_t *events = json_array();

	for (size_t i = 0; i < profile->nr_events; i++) {
		const struct view view = { profile, &profile->events[i], row_limit(request) };
		json_t *event;

		if (!view.event->total.samples || !applies(request->view, view.event->event))
			continue;
		event = view_event(view.event);
		for (enum report_view which = REPORT_FUNCTIONS; which < REPORT_SUMMARY; which++)
			/* The default JSON has functions beside callers too. */
			if (is_shown(request, which, view.event->event) ||
			    (which == REPORT_FUNCTIONS && !request->view && request->input.json))
				json_object_set_new(event, kinds[which].member,
						    make_view(request, which, &view));
		json_array_append_new(events, event);
	}
	return events;
}

static void print_folded(const json_t *events)
{
	const json_t *first = json_array_get(events, 0);

	if (!first)
		text_say("warning: there are no samples to show");
	if (json_array_size(events) > 1)
		text_say("these are the stacks of %s; choose another event with -e",
			 json_string_value(json_object_get(first, "event")));
	report_print_folded(json_object_get(first, "stacks"));
}

static void print_events(struct report_request *request, const json_t *events)
{
	input_print_origin(&request->input);
	if (!json_array_size(events))
		puts("There are no samples to show. Record a longer run, lower the period (-c), or "
		     "widen the filters.");
	for (size_t i = 0; i < json_array_size(events); i++)
		report_print_event(json_array_get(events, i),
				   input_info(&request->input)->modelled);
}

static void print_json(const struct input *input, json_t *members)
{
	json_t *json = input_origin_to_json(input);

	json_object_update(json, members);
	text_print_json(stdout, json);
}

static int check_function(const struct report_request *request, const json_t *events,
			  struct error *error)
{
	for (size_t i = 0; i < json_array_size(events); i++)
		if (json_array_size(json_object_get(
			    json_object_get(json_array_get(events, i), "callers"), "rows")))
			return 0;
	return error_set(error, "no call stack has a function '%s'; --children --all lists them",
			 request->function);
}

static int show_profile(struct report_request *request, unsigned wants, struct error *error)
{
	struct profile profile;
	json_t *events, *members;
	int result = 0;

	profile_build(&profile, &request->input.resolver,
		      wants | report_sort_wants(&request->sort));
	events = make_events(request, &profile);
	members = json_pack("{so}", "events", events);
	profile_free(&profile);
	if (request->function && check_function(request, events, error))
		result = -1;
	else if (request->input.json)
		print_json(&request->input, members);
	else if (request->view == REPORT_FOLDED)
		print_folded(events);
	else
		print_events(request, events);
	json_decref(members);
	return result;
}

static int show_summary(struct input *input)
{
	json_t *summary = view_summary(input->resolver.recording);

	if (input->json) {
		print_json(input, summary);
	} else {
		input_print_origin(input);
		report_print_summary(summary);
	}
	json_decref(summary);
	return 0;
}

static bool any_event(const struct input *input, bool (*has)(const struct recorded_event *))
{
	const struct recording_info *info = input_info(input);

	for (size_t i = 0; i < info->nr_events; i++)
		if (has(&info->events[i]))
			return true;
	return false;
}

static bool has_data_sources(const struct recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_DATA_SRC;
}

static bool has_stack_copies(const struct recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
	       event->attr.exclude_callchain_user;
}

static int run(struct input *input, struct error *error)
{
	struct report_request *request = (struct report_request *)input;
	const struct view_kind *kind;
	unsigned wants;

	if (!request->view && (request->sort.from || request->sort.to))
		request->view = REPORT_BRANCHES;
	if (!request->view && request->sort.keys)
		request->view = REPORT_FUNCTIONS;
	kind = &kinds[request->view];
	if (kind->applies && !any_event(input, kind->applies))
		return error_set(error, "%s has no %s", input_info(input)->name, kind->lack);
	if (request->page && (input->json || request->limit))
		return error_set(error, "--html does not go with --json, --limit or --all");
	if (request->page)
		return report_html(
			input, strcmp(request->page, "-") ? request->page : "/dev/stdout", error);
	if (request->view == REPORT_SUMMARY)
		return show_summary(input);
	if (request->view == REPORT_ANNOTATE)
		return annotate_show(input, request->function, error);
	if (!request->view && any_event(input, has_data_sources) &&
	    mem_report_show_if_any(input, row_limit(request)))
		return 0;
	wants = kind->wants;
	if (!request->view)
		wants = PROFILE_BRANCHES |
			(any_event(input, profile_has_stacks) ? PROFILE_STACKS : 0);
	if (wants & PROFILE_STACKS && any_event(input, has_stack_copies))
		text_say(
			"warning: stacks of --call-graph dwarf are not unwound, so callers in user "
			"mode are missing");
	return show_profile(request, wants, error);
}

int command_report(int argc, char **argv)
{
	struct report_request request = { 0 };

	return input_run(argc, argv, &syntax, &request.input, run);
}
