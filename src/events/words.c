/* Pieces of typed text, and how they compare with the words that we know. */
#include "events/words.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define MAX_TEXT 8192
#define MAX_NAME 63

int words_check(const char *text, const char *what, struct error *error)
{
	for (size_t i = 0; text[i]; i++) {
		unsigned char byte = text[i];

		if (i == MAX_TEXT)
			return error_set(error, "%s is longer than %d characters", what, MAX_TEXT);
		if (!isascii(byte) || !(isprint(byte) || byte == '\t' || byte == '\n'))
			return error_set(error, "%s has byte 0x%02x at column %zu; use plain ASCII",
					 what, byte, i + 1);
	}
	return 0;
}

struct word word_between(const char *start, const char *end)
{
	while (start < end && isspace(*start))
		start++;
	while (start < end && isspace(end[-1]))
		end--;
	return (struct word){ start, end - start };
}

struct word word_of(const char *text)
{
	return word_between(text, text + strlen(text));
}

struct word word_split(struct word *rest, char separator)
{
	const char *start = rest->text;
	const char *end = start + rest->length;
	const char *found = memchr(start, separator, rest->length);

	*rest = found ? word_between(found + 1, end) : (struct word){ 0 };
	return word_between(start, found ? found : end);
}

static bool same_letter(char a, char b)
{
	return tolower(a == '_' ? '-' : a) == tolower(b == '_' ? '-' : b);
}

bool words_equal(struct word a, struct word b)
{
	if (a.length != b.length)
		return false;
	for (int i = 0; i < a.length; i++)
		if (!same_letter(a.text[i], b.text[i]))
			return false;
	return true;
}

bool word_is(struct word word, const char *name)
{
	return words_equal(word, word_of(name));
}

/* Levenshtein's distance, where skipping the start or the end of @name costs one in all. */
unsigned word_distance(struct word word, const char *name)
{
	size_t length = strlen(name);
	unsigned row[MAX_NAME + 1];
	unsigned best;

	assert(length <= MAX_NAME);
	for (size_t j = 0; j <= length; j++)
		row[j] = j > 0;
	for (int i = 0; i < word.length; i++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			unsigned changed = diagonal + !same_letter(word.text[i], name[j - 1]);

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	best = row[length];
	for (size_t j = 0; j < length; j++)
		best = MIN(best, row[j] + 1);
	return best;
}
