/* Text for people. */
#include "cli/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

void text_print(FILE *to, const char *text)
{
	char *escaped = text_escape(text, "");

	fputs(escaped, to);
	free(escaped);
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
