/* The text printer: lines and tables on standard output, in which all text is escaped. */
#ifndef SKIDLESS_VIEWS_TERMINAL_TABLE_H
#define SKIDLESS_VIEWS_TERMINAL_TABLE_H

#include <stdbool.h>

#include "base/memory.h"
#include "views/text.h"

/* A positive width is fixed, set to the right and one space from the column before. These two fit
 * the cells, and are two spaces from it. */
enum {
	COLUMN_RIGHT = 0,
	COLUMN_LEFT = -1,
};

/* A list of columns ends with a zero. A cell that is too wide shifts the rest of its row. */
struct column {
	const char *title;  /* the last may have none; if the first has none, all have none */
	const char *member; /* of a row; NULL gives the cell the whole row */
	char *(*cell)(const json_t *value); /* returns a new string, not yet escaped */
	int width;
	const char *within; /* the object in a row that has the member, or NULL */
	size_t index;	    /* if the member is a list */
};

#define COLUMN(title, member, cell, width)          \
	{                                           \
		title, member, cell, width, NULL, 0 \
	}

/* A blank line comes before the titles. No column is fitted to more than @max_width. */
void terminal_table(const struct column *columns, const json_t *rows, int max_width);
/* Newlines at the start of @format are blank lines, and one is added at the end. */
void terminal_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each gives a string as it is, "-" for null, and nothing for a member that is absent. */
char *cell_plain(const json_t *value);
char *cell_count(const json_t *value);
char *cell_share(const json_t *value);
char *cell_mean(const json_t *value);

static inline uint64_t count_of(const json_t *object, const char *member)
{
	return json_integer_value(json_object_get(object, member));
}

static inline const char *text_of(const json_t *object, const char *member)
{
	return json_string_value(json_object_get(object, member));
}

static inline struct grouped_number digits_of(const json_t *object, const char *member)
{
	return text_group_digits(count_of(object, member));
}

static inline bool is_true(const json_t *object, const char *member)
{
	return json_is_true(json_object_get(object, member));
}

static inline double percent_of(const json_t *object, const char *member)
{
	return 100 * json_number_value(json_object_get(object, member));
}

#define FOR_EACH_ROW(row, object, member) \
	for (size_t at_ = 0; ((row) = json_array_get(json_object_get(object, member), at_)); at_++)

#endif
