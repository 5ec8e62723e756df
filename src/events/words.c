/* Pieces of typed text, and how they compare with the words that we know. */
#include "events/words.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define MAX_TEXT 131072 /* what Linux allows one argument */

int words_check(const char *text, const char *what, struct error *error)
{
	for (size_t i = 0; text[i]; i++) {
		unsigned char byte = text[i];

		if (i == MAX_TEXT)
			return error_set(error, "%s is longer than %d characters", what, MAX_TEXT);
		if (!isascii(byte) || !(isprint(byte) || strchr("\t\r\n", byte)))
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

static int fold(char letter)
{
	if (letter == '-')
		return '_';
	if (letter == ':')
		return '.';
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static int fold_signs(char letter)
{
	return fold(letter) == '.' ? '_' : fold(letter);
}

static bool starts_alike(const char *a, const char *b, int length, int (*folded)(char))
{
	for (int i = 0; i < length; i++)
		if (folded(a[i]) != folded(b[i]))
			return false;
	return true;
}

bool word_is(struct word word, const char *name)
{
	return strlen(name) == (size_t)word.length &&
	       starts_alike(word.text, name, word.length, fold);
}

bool word_resembles(struct word word, const char *name)
{
	return strlen(name) == (size_t)word.length &&
	       starts_alike(word.text, name, word.length, fold_signs);
}

bool word_occurs_in(struct word word, const char *text)
{
	for (size_t left = strlen(text); left >= (size_t)word.length; left--, text++)
		if (starts_alike(word.text, text, word.length, fold_signs))
			return true;
	return false;
}

bool word_is_name(struct word word)
{
	for (int i = 0; i < word.length; i++)
		if (!isascii(word.text[i]) || !isgraph(word.text[i]) ||
		    strchr(",/{}", word.text[i]))
			return false;
	return word.length && word.length <= WORD_MAX_NAME;
}

/* Levenshtein's distance, where skipping the start or the end of @name costs one in all. */
unsigned word_distance(struct word word, const char *name)
{
	size_t length = strlen(name);
	unsigned row[WORD_MAX_NAME + 1];
	unsigned best;

	assert(length <= WORD_MAX_NAME);
	for (size_t j = 0; j <= length; j++)
		row[j] = j > 0;
	for (int i = 0; i < word.length; i++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			unsigned changed = diagonal + (fold(word.text[i]) != fold(name[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	best = row[length];
	for (size_t j = 0; j < length; j++)
		best = MIN(best, row[j] + 1);
	return best;
}

static bool read_digits(struct word word, unsigned base, uint64_t *number)
{
	static const char digits[] = "0123456789abcdef";
	uint64_t value = 0;

	for (int i = 0; i < word.length; i++) {
		const char *digit = memchr(digits, fold(word.text[i]), base);

		if (!digit || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit - digits, &value))
			return false;
	}
	if (word.length)
		*number = value;
	return word.length;
}

static bool skip_hex_prefix(struct word *word)
{
	if (word->length < 2 || !starts_alike(word->text, "0x", 2, fold))
		return false;
	*word = (struct word){ word->text + 2, word->length - 2 };
	return true;
}

bool word_to_number(struct word word, uint64_t *number)
{
	unsigned base = skip_hex_prefix(&word) ? 16 : 10;

	return read_digits(word, base, number);
}

bool word_to_hex(struct word word, uint64_t *number)
{
	skip_hex_prefix(&word);
	return read_digits(word, 16, number);
}

static bool matches(struct word name, struct word pattern)
{
	bool is_prefix = pattern.text[pattern.length - 1] == '*';
	int length = pattern.length - is_prefix;

	return (is_prefix ? name.length >= length : name.length == length) &&
	       starts_alike(name.text, pattern.text, length, fold);
}

const char *word_family_remark(struct word name, const struct name_family *families)
{
	for (; families->names; families++)
		for (struct word rest = word_of(families->names); rest.text;)
			if (matches(name, word_split(&rest, ' ')))
				return families->remark;
	return NULL;
}

struct bit_names word_bits(uint64_t bits)
{
	struct bit_names names;
	char *end = stpcpy(names.text, bits & (bits - 1) ? "bits" : "bit");
	const char *separator = " ";

	while (bits) {
		uint64_t rest = bits & (bits + (bits & -bits)); /* less the lowest run of ones */
		int first = __builtin_ctzll(bits), last = 63 - __builtin_clzll(bits ^ rest);

		end += sprintf(end, "%s%d", separator, first);
		if (last > first)
			end += sprintf(end, "-%d", last);
		separator = ", ";
		bits = rest;
	}
	return names;
}
