/* The text of report's views. It is made from their JSON, so the two cannot disagree. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cli/report/report.h"
#include "cli/text.h"

#define MAX_PADDED_WIDTH 48 /* a longer name pushes the rest of its own row along */
#define MAX_COLUMNS	 (4 + PROFILE_MAX_COUNTERS + 2 * NR_VIEW_KEYS)
#define MAX_NEIGHBOURS	 5 /* callers or callees of each, if there are several functions */

enum style {
	SHARE,
	COUNT,
	MEAN,
	COUNTER, /* a block's branch counter */
	NAME,	 /* the only one that is set to the left */
};

struct column {
	const char *title, *member;
	enum style style;
	const char *within; /* the member of a row that has the member, or NULL */
	size_t index;	    /* of a COUNTER */
};

#define COLUMN(title, member, style)          \
	{                                     \
		title, member, style, NULL, 0 \
	}

struct layout {
	struct column columns[MAX_COLUMNS];
	size_t count;
};

static uint64_t count_of(const json_t *object, const char *member)
{
	return json_integer_value(json_object_get(object, member));
}

static const char *text_of(const json_t *object, const char *member)
{
	return json_string_value(json_object_get(object, member));
}

static struct grouped_number digits_of(const json_t *object, const char *member)
{
	return text_group_digits(count_of(object, member));
}

static const json_t *first_row(const json_t *view)
{
	return json_array_get(json_object_get(view, "rows"), 0);
}

/* Returns a new string. */
static char *format_cell(const struct column *column, const json_t *row)
{
	const json_t *value = json_object_get(
		column->within ? json_object_get(row, column->within) : row, column->member);
	char text[64];

	if (json_is_string(value))
		return text_escape(json_string_value(value), "");
	if (json_is_null(value))
		return memory_copy_string(column->style == NAME && strcmp(column->member, "line")
						  ? UNKNOWN_NAME
						  : "-");
	if (column->style == COUNTER) {
		value = json_array_get(value, column->index);
		snprintf(text, sizeof(text), "%s%c", digits_of(value, "total").text,
			 json_is_true(json_object_get(value, "saturated")) ? '+' : ' ');
	} else if (column->style == COUNT) {
		return memory_copy_string(text_group_digits(json_integer_value(value)).text);
	} else if (column->style == SHARE) {
		snprintf(text, sizeof(text), "%.2f%%", 100 * json_number_value(value));
	} else {
		snprintf(text, sizeof(text), "%.*f", column->style == MEAN,
			 json_number_value(value));
	}
	return memory_copy_string(text);
}

/* Row 0 has the titles. */
static char *cell_at(const struct column *column, const json_t *rows, size_t row)
{
	return row ? format_cell(column, json_array_get(rows, row - 1))
		   : text_escape(column->title, "");
}

static int width_of(const struct column *column, const json_t *rows)
{
	size_t width = 0;

	for (size_t row = 0; row <= json_array_size(rows); row++) {
		char *cell = cell_at(column, rows, row);

		width = MAX(width, MIN(mbstowcs(NULL, cell, 0), MAX_PADDED_WIDTH));
		free(cell);
	}
	return width;
}

static void print_cell(const struct column *column, char *cell, int width, bool is_last)
{
	const int padding = width - (int)MIN(mbstowcs(NULL, cell, 0), (size_t)width);

	if (column->style == NAME)
		printf("  %s%*s", cell, is_last ? 0 : padding, "");
	else
		printf("  %*s%s", padding, "", cell);
	free(cell);
}

static void print_table(const struct layout *layout, const json_t *rows, uint64_t total_rows)
{
	int widths[MAX_COLUMNS];

	if (!total_rows)
		return;
	for (size_t i = 0; i < layout->count; i++)
		widths[i] = width_of(&layout->columns[i], rows);
	putchar('\n');
	for (size_t row = 0; row <= json_array_size(rows); row++) {
		for (size_t i = 0; i < layout->count; i++)
			print_cell(&layout->columns[i], cell_at(&layout->columns[i], rows, row),
				   widths[i], i + 1 == layout->count);
		putchar('\n');
	}
	if (total_rows > json_array_size(rows))
		printf("  (%s more with --all)\n",
		       text_group_digits(total_rows - json_array_size(rows)).text);
}

static void print_rows(const struct layout *layout, const json_t *view)
{
	print_table(layout, json_object_get(view, "rows"), count_of(view, "total_rows"));
}

static void add_name(struct layout *layout, const char *title, const char *within,
		     enum view_key key)
{
	layout->columns[layout->count++] =
		(struct column){ title, view_key_names[key], NAME, within, 0 };
}

static bool has_name(const json_t *view, const char *within, enum view_key key)
{
	const json_t *rows = json_object_get(view, "rows");

	for (size_t i = 0; i < json_array_size(rows); i++)
		if (text_of(json_object_get(json_array_get(rows, i), within), view_key_names[key]))
			return true;
	return false;
}

/* Names that may be long come last. */
static const enum view_key column_order[NR_VIEW_KEYS] = {
	VIEW_COMMAND, VIEW_PROCESS, VIEW_THREAD,   VIEW_LIBRARY,
	VIEW_ADDRESS, VIEW_LINE,    VIEW_FUNCTION,
};

/* An address shows its function or library itself, so only a known line adds to it. */
static bool has_column(const json_t *view, const char *end, enum view_key key)
{
	const json_t *names = json_object_get(first_row(view), end);

	if (json_object_get(names, "address") && key < VIEW_COMMAND)
		return !(VIEW_BY(key) & VIEW_BY_FUNCTION) && has_name(view, end, key);
	return json_object_get(names, view_key_names[key]);
}

/* The first of the columns that name the code at one @end has its title. */
static void add_end(struct layout *layout, const json_t *view, const char *end)
{
	const char *title = end;

	for (size_t i = 0; i < NR_VIEW_KEYS; i++) {
		const enum view_key key = column_order[i];

		if (!has_column(view, end, key))
			continue;
		add_name(layout, title && key < VIEW_COMMAND ? title : view_key_names[key], end,
			 key);
		if (key < VIEW_COMMAND)
			title = NULL;
	}
}

static void print_functions(const json_t *view)
{
	struct layout layout = {
		{ COLUMN("share", "share", SHARE), COLUMN("samples", "samples", COUNT) }, 2
	};

	for (size_t i = 0; i < NR_VIEW_KEYS; i++)
		if (json_object_get(first_row(view), view_key_names[column_order[i]]))
			add_name(&layout, view_key_names[column_order[i]], NULL, column_order[i]);
	print_rows(&layout, view);
}

static void print_function(const json_t *row)
{
	if (!text_of(row, "function"))
		fputs(UNKNOWN_NAME " in ", stdout);
	text_print(stdout, text_of(row, "function") ?: text_of(row, "library"));
}

static void print_neighbours(const json_t *list, const char *relation, size_t limit)
{
	const size_t count = MIN(json_array_size(list), limit);

	for (size_t i = 0; i < count; i++) {
		const json_t *row = json_array_get(list, i);

		printf("    %-9s %6.2f%%  ", i ? "" : relation,
		       100 * json_number_value(json_object_get(row, "share")));
		print_function(row);
		putchar('\n');
	}
	if (count < json_array_size(list))
		printf("%23s(%zu more with --callers)\n", "", json_array_size(list) - count);
}

static void print_detail(const json_t *row, size_t limit)
{
	fputs("\n  ", stdout);
	print_function(row);
	printf(": %.2f%% of its own\n", 100 * json_number_value(json_object_get(row, "self")));
	print_neighbours(json_object_get(row, "callers"), "called by", limit);
	print_neighbours(json_object_get(row, "callees"), "calls", limit);
}

static void print_callers(const json_t *view)
{
	static const struct layout layout = {
		{ COLUMN("children", "children", SHARE), COLUMN("self", "self", SHARE),
		  COLUMN("samples", "samples", COUNT), COLUMN("library", "library", NAME),
		  COLUMN("function", "function", NAME) },
		5
	};
	const json_t *details = json_object_get(view, "hottest");

	print_rows(&layout, view);
	for (size_t i = 0; i < json_array_size(details); i++)
		print_detail(json_array_get(details, i),
			     json_array_size(details) > 1 ? MAX_NEIGHBOURS : SIZE_MAX);
}

static void print_branches(const json_t *view, bool is_modelled)
{
	struct layout layout = { { COLUMN("share", "share", SHARE), COLUMN("taken", "count", COUNT),
				   COLUMN("mispredicted", "mispredicted", COUNT) },
				 3 };

	add_end(&layout, view, "from");
	add_end(&layout, view, "to");
	printf("\nIts branch stacks hold %s taken branches", digits_of(view, "count").text);
	if (json_is_null(json_object_get(view, "mispredicted")))
		puts(", and do not say which were mispredicted.");
	else
		printf(", %s of them mispredicted%s.\n", digits_of(view, "mispredicted").text,
		       is_modelled ? " (modelled)" : "");
	print_rows(&layout, view);
	if (count_of(view, "mispredicted"))
		puts("\nThe most mispredicted:");
	print_table(&layout, json_object_get(view, "most_mispredicted"),
		    count_of(view, "total_mispredicted_rows"));
}

static void print_blocks(const json_t *view, bool is_modelled)
{
	const json_t *counters = json_object_get(first_row(view), "counters");
	const bool has_cycles = count_of(view, "cycles");
	struct layout layout = { { COLUMN("share", "share", SHARE), COLUMN("runs", "count", COUNT),
				   COLUMN("cycles", "cycles", COUNT),
				   COLUMN("mean", "mean_cycles", MEAN) },
				 has_cycles ? 4 : 2 };

	for (size_t i = 0; i < json_array_size(counters); i++)
		layout.columns[layout.count++] =
			(struct column){ text_of(json_array_get(counters, i), "event"), "counters",
					 COUNTER, NULL, i };
	add_end(&layout, view, "start");
	add_end(&layout, view, "end");
	printf("\nIts branch stacks hold %s runs of blocks. ", digits_of(view, "count").text);
	if (has_cycles)
		printf("Shares are of their %s cycles%s.\n", digits_of(view, "cycles").text,
		       is_modelled ? " (modelled)" : "");
	else
		puts("They have no cycle counts, so shares are of the runs.");
	if (json_array_size(counters))
		puts("A + marks a lower bound: that counter was at its maximum in some runs.");
	print_rows(&layout, view);
}

void report_print_event(const json_t *event, bool is_modelled)
{
	const json_t *view;

	putchar('\n');
	text_print(stdout, text_of(event, "event"));
	if (text_of(event, "kind"))
		printf(" (%s)", text_of(event, "kind"));
	printf(": shares are estimated from %s sample%s of %s events.\n",
	       digits_of(event, "samples").text, count_of(event, "samples") == 1 ? "" : "s",
	       digits_of(event, "period").text);
	if ((view = json_object_get(event, "functions")))
		print_functions(view);
	if ((view = json_object_get(event, "callers")))
		print_callers(view);
	if ((view = json_object_get(event, "branches")))
		print_branches(view, is_modelled);
	if ((view = json_object_get(event, "blocks")))
		print_blocks(view, is_modelled);
}

void report_print_folded(const json_t *stacks)
{
	const json_t *rows = json_object_get(stacks, "rows");

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i), *stack = json_object_get(row, "stack");

		for (size_t j = 0; j < json_array_size(stack); j++) {
			char *name = text_escape(json_string_value(json_array_get(stack, j)), ";");

			printf("%s%s", j ? ";" : "", name);
			free(name);
		}
		printf(" %" PRIu64 "\n", count_of(row, "period"));
	}
}

void report_print_summary(const json_t *summary)
{
	static const char *const lines[][2] = {
		{ "samples", "samples" },
		{ "sum_periods", "events, the sum of their periods" },
		{ "branch_entries", "entries in branch stacks" },
		{ "mispredicted_entries", "of those mispredicted" },
		{ "sum_weights", "the sum of the weights" },
		{ "distinct_data_addresses", "distinct data addresses" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (json_is_integer(json_object_get(summary, lines[i][0])))
			printf("%18s  %s\n", digits_of(summary, lines[i][0]).text, lines[i][1]);
}
