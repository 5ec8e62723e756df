/* The text of `report --annotate`. A row of the listing is a source line or an instruction. */
#include <limits.h>
#include <string.h>

#include "views/terminal/table.h"
#include "views/terminal/terminal.h"

static char *cell_own_share(const json_t *row)
{
	return count_of(row, "samples") ? cell_share(json_object_get(row, "share"))
					: memory_copy_string("");
}

static char *cell_rate(const json_t *row)
{
	if (json_is_real(json_object_get(row, "taken_rate")))
		return memory_format("%.1f%%", percent_of(row, "taken_rate"));
	return memory_copy_string("");
}

/* A branch that is never known to have run has blank cells. */
static char *branch_count(const json_t *row, const char *member)
{
	const bool has_run =
		count_of(row, "taken") || json_is_real(json_object_get(row, "taken_rate"));

	return memory_copy_string(has_run ? digits_of(row, member).text : "");
}

static char *cell_taken(const json_t *row)
{
	return branch_count(row, "taken");
}

static char *cell_mispredicted(const json_t *row)
{
	return branch_count(row, "mispredicted");
}

static char *cell_code(const json_t *row)
{
	const char *text = text_of(row, "text"), *address = text_of(row, "address");

	if (address)
		return memory_format("%10s:  %s", address + strlen("0x"), text);
	return memory_format("%s:%lu%s%s", basename(text_of(row, "file")), count_of(row, "line"),
			     text ? "  " : "", text ?: "");
}

static const struct column plain[] = {
	COLUMN("share", NULL, cell_own_share, 7),
	COLUMN(NULL, NULL, cell_code, COLUMN_LEFT),
	{ 0 },
};

static const struct column with_branches[] = {
	COLUMN("share", NULL, cell_own_share, 7),
	COLUMN("taken", NULL, cell_taken, 12),
	COLUMN("rate", NULL, cell_rate, 7),
	COLUMN("mispredicted", NULL, cell_mispredicted, 12),
	COLUMN(NULL, NULL, cell_code, COLUMN_LEFT),
	{ 0 },
};

static void print_event(const json_t *view, const json_t *event)
{
	const json_t *total = json_object_get(event, "function"), *note;

	terminal_line("\n%s in %s: %s samples, %.2f%% of %s (%s)", text_of(view, "function"),
		      text_of(view, "library"), digits_of(total, "samples").text,
		      percent_of(total, "share"), text_of(event, "event"),
		      text_of(event, "kind") ?: "of unknown kind");
	FOR_EACH_ROW(note, event, "notes")
		terminal_line("%s", json_string_value(note));
	terminal_table(json_is_true(json_object_get(event, "has_branches")) ? with_branches : plain,
		       json_object_get(event, "instructions"), INT_MAX);
}

void terminal_annotation(const json_t *view)
{
	const json_t *event;

	FOR_EACH_ROW(event, view, "events")
		print_event(view, event);
}
