/* Fills in the marks of page.html. */
#include "views/html/page.h"

#include <assert.h>
#include <string.h>

#define REAL_DIGITS 6
#define MAX_STRING  1000 /* in bytes; a name from a template can be far longer */

extern const char page_markup[], page_style[], page_script[];

/* Returns what follows the mark. */
static const char *copy_up_to(FILE *to, const char *markup, const char *mark)
{
	const char *found = strstr(markup, mark);

	assert(found);
	fwrite(markup, 1, found - markup, to);
	return found + strlen(mark);
}

/* Only a '<' can end a script element or open a comment in it. In JSON, only strings have one. */
static int write_json(const char *text, size_t size, void *to)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", to);
		else
			putc_unlocked(text[i], to);
	}
	return 0;
}

static void shorten_string(json_t *string)
{
	const char *text = json_string_value(string);
	int length = MAX_STRING;
	json_t *shorter;

	while ((text[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
		length--;
	shorter = json_sprintf("%.*s...", length, text);
	json_string_set(string, json_string_value(shorter));
	json_decref(shorter);
}

/* NOLINTNEXTLINE(misc-no-recursion): a report is a few levels deep, whatever the file holds. */
static void shorten_strings(json_t *json)
{
	if (json_string_length(json) > MAX_STRING)
		shorten_string(json);
	for (size_t i = 0; i < json_array_size(json); i++)
		shorten_strings(json_array_get(json, i));
	for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
		shorten_strings(json_object_iter_value(at));
}

void page_write(FILE *to, json_t *report)
{
	const char *rest = copy_up_to(to, page_markup, "@STYLE@");

	fputs(page_style, to);
	rest = copy_up_to(to, rest, "@REPORT@");
	shorten_strings(report);
	json_dump_callback(report, write_json, to,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS));
	rest = copy_up_to(to, rest, "@SCRIPT@");
	fputs(page_script, to);
	fputs(rest, to);
}
