/* Pieces of typed text, and how they compare with the words that we know. */
#ifndef SKIDLESS_EVENTS_WORDS_H
#define SKIDLESS_EVENTS_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define WORD_MAX_NAME 160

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
/* Letter case does not matter. A hyphen is as good as an underscore, and a colon as a dot. */
bool word_is(struct word word, const char *name);
/* The same, but any of those four signs is as good as another. */
bool word_resembles(struct word word, const char *name);
/* Whether a part of @text resembles @word. */
bool word_occurs_in(struct word word, const char *text);
/* Whether an event could be called so: it is short enough, and has no sign of the syntax. */
bool word_is_name(struct word word);
/* The fewest letters to add, drop or change to make @word into @name or a part of it. */
unsigned word_distance(struct word word, const char *name);

/* Decimal, or hexadecimal after 0x. These return false unless all of @word is such a number. */
bool word_to_number(struct word word, uint64_t *number);
bool word_to_hex(struct word word, uint64_t *number);

/* Something to say of several names. A table ends with a row of zeros. */
struct name_family {
	const char
		*names; /* with spaces between; one that ends in '*' stands for all that begin so */
	const char *remark;
};

/* The remark of the first family that @name is in, or NULL. */
const char *word_family_remark(struct word name, const struct name_family *families);

struct bit_names {
	char text[200];
};

/* As in "bit 8" or "bits 3, 8-10". @bits is not 0. */
struct bit_names word_bits(uint64_t bits);

#endif
