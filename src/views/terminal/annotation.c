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

static char *cell_rate(const json_t *rate)
{
	return json_is_real(rate) ? memory_format("%.1f%%", 100 * json_real_value(rate))
				  : memory_copy_string("");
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
	COLUMN("taken", "taken", cell_count, 12),
	COLUMN("rate", "taken_rate", cell_rate, 7),
	COLUMN("mispredicted", "mispredicted", cell_count, 12),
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
	terminal_table(is_true(event, "has_branches") ? with_branches : plain,
		       json_object_get(event, "instructions"), INT_MAX);
}

void terminal_annotation(const json_t *view)
{
	const json_t *event;

	FOR_EACH_ROW(event, view, "events")
		print_event(view, event);
}
