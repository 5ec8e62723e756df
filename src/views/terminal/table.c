/* Formats each cell once, measures the columns in characters, and prints. */
#include "views/terminal/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

char *cell_plain(const json_t *value)
{
	if (json_is_integer(value))
		return memory_format("%lld", json_integer_value(value));
	return memory_copy_string(json_is_null(value) ? "-" : json_string_value(value) ?: "");
}

char *cell_count(const json_t *value)
{
	return json_is_integer(value)
		       ? memory_copy_string(text_group_digits(json_integer_value(value)).text)
		       : cell_plain(value);
}

char *cell_share(const json_t *value)
{
	return json_is_real(value) ? memory_format("%.2f%%", 100 * json_real_value(value))
				   : cell_plain(value);
}

char *cell_mean(const json_t *value)
{
	return json_is_real(value) ? memory_format("%.1f", json_real_value(value))
				   : cell_plain(value);
}

/* Without a @row, the title. Returns a new string, or NULL for a title that is left out. */
static char *format_cell(const struct column *column, const json_t *row)
{
	const json_t *value = column->within ? json_object_get(row, column->within) : row;
	char *text, *escaped;

	if (!row)
		return column->title ? text_escape(column->title, "") : NULL;
	if (column->member)
		value = json_object_get(value, column->member);
	text = column->cell(json_array_get(value, column->index) ?: value);
	escaped = text_escape(text, "");
	free(text);
	return escaped;
}

static int length_of(const char *cell)
{
	return cell ? (int)mbstowcs(NULL, cell, 0) : 0;
}

static void print_cell(const struct column *column, const char *cell, int fitted, bool is_first)
{
	const int padding = MAX((column->width > 0 ? column->width : fitted) - length_of(cell), 0);

	if (column->width == COLUMN_LEFT)
		printf("  %s%*s", cell, column[1].cell ? padding : 0, "");
	else
		printf("%*s%s", (column->width ? !is_first : 2) + padding, "", cell);
}

void terminal_table(const struct column *columns, const json_t *rows, int max_width)
{
	VECTOR(char *) cells = { 0 };
	size_t count = 0;
	int *fitted;

	while (columns[count].cell)
		count++;
	fitted = memory_new(count, sizeof(*fitted));
	for (size_t row = !columns->title; row <= json_array_size(rows); row++)
		for (size_t i = 0; i < count; i++) {
			char *cell = format_cell(&columns[i],
						 row ? json_array_get(rows, row - 1) : NULL);

			fitted[i] = MIN(MAX(fitted[i], length_of(cell)), max_width);
			VECTOR_PUSH(&cells, cell);
		}
	if (columns->title)
		putchar('\n');
	for (size_t at = 0; at < cells.count; at += count) {
		for (size_t i = 0; i < count && cells.items[at + i]; i++) {
			print_cell(&columns[i], cells.items[at + i], fitted[i], !i);
			free(cells.items[at + i]);
		}
		putchar('\n');
	}
	free(cells.items);
	free(fitted);
}

void terminal_line(const char *format, ...)
{
	va_list args;
	char *line;

	for (; *format == '\n'; format++)
		putchar('\n');
	va_start(args, format);
	if (vasprintf(&line, format, args) < 0)
		abort();
	va_end(args);
	text_print(stdout, line);
	putchar('\n');
	free(line);
}
