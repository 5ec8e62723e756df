/* Our messages. */
#include "cli/text.h"

#include <stdarg.h>
#include <stdlib.h>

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
