/* Steps through an event list. */
#include "events/scanner.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define CONTEXT 60 /* characters quoted on each side of an error */

char scanner_peek(struct scanner *scanner)
{
	while (isspace(*scanner->next))
		scanner->next++;
	return *scanner->next;
}

bool scanner_accept(struct scanner *scanner, const char *signs)
{
	scanner_peek(scanner);
	if (strncasecmp(scanner->next, signs, strlen(signs)) != 0)
		return false;
	scanner->next += strlen(signs);
	return true;
}

struct word scanner_take_until(struct scanner *scanner, const char *signs)
{
	const char *start = scanner->next;

	scanner->next += strcspn(start, signs);
	return word_between(start, scanner->next);
}

int scanner_expected(const struct scanner *scanner, const char *what)
{
	int before = scanner->next - scanner->text;
	int shown = MIN(before, CONTEXT);

	return error_set(scanner->error, "expected %s at column %d of the event list '%s%.*s%s'",
			 what, before + 1, shown < before ? "..." : "", shown + CONTEXT,
			 scanner->next - shown, strlen(scanner->next) > CONTEXT ? "..." : "");
}
