/* Text for people. */
#include "cli/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"

#define ESCAPE_LENGTH 4 /* of \xNN */

/* The bytes of the character at @text, or 0 if it could move the cursor or reorder the line. */
static size_t visible_length(const char *text)
{
	mbstate_t state = { 0 };
	wchar_t character;
	size_t length = mbrtowc(&character, text, strnlen(text, MB_CUR_MAX), &state);

	return length <= MB_CUR_MAX && wcwidth(character) > 0 ? length : 0;
}

char *text_escape(const char *text, const char *also)
{
	char *escaped = memory_new(strlen(text) + 1, ESCAPE_LENGTH);
	char *end = escaped;

	while (*text) {
		size_t length = strchr(also, *text) ? 0 : visible_length(text);

		if (length) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
		}
	}
	return escaped;
}

void text_print(FILE *to, const char *text)
{
	char *escaped = text_escape(text, "");

	fputs(escaped, to);
	free(escaped);
}

json_t *text_to_json(const char *text)
{
	json_t *string = json_string(text);
	char *escaped;

	if (string)
		return string;
	escaped = text_escape(text, "");
	string = json_string(escaped);
	free(escaped);
	return string;
}

void text_print_json(FILE *to, json_t *json)
{
	json_dumpf(json, to, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
	fputc('\n', to);
	json_decref(json);
}

void text_say(const char *format, ...)
{
	char line[8192];
	char *escaped;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	escaped = text_escape(line, "");
	fprintf(stderr, "skidless: %s\n", escaped);
	free(escaped);
}

struct grouped_number text_group_digits(uint64_t number)
{
	struct grouped_number grouped = { 0 };
	char digits[sizeof(grouped.text)];
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	char *end = grouped.text;

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return grouped;
}
