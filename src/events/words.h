/* Pieces of typed text, and how they compare with the words that we know. */
#ifndef SKIDLESS_EVENTS_WORDS_H
#define SKIDLESS_EVENTS_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Part of a longer string, so not terminated. */
struct word {
	const char *text;
	int length;
};

/* The arguments for "%.*s". */
#define WORD_ARGS(word) (word).length, (word).text

/* Refuses all but printable ASCII and white space, so that a message can quote @text safely. */
int words_check(const char *text, const char *what, struct error *error);

/* The text from @start up to @end, less the white space around it. */
struct word word_between(const char *start, const char *end);
struct word word_of(const char *text);
/* Takes what comes before the first @separator, or all. After the last, @rest->text is NULL. */
struct word word_split(struct word *rest, char separator);
/* Letter case does not matter, nor whether a hyphen or an underscore is used. */
bool words_equal(struct word a, struct word b);
bool word_is(struct word word, const char *name);
/* The fewest letters to add, drop or change to make @word into @name or a part of it. */
unsigned word_distance(struct word word, const char *name);

#endif
