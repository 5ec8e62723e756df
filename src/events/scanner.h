/* A place in an event list, and syntax errors that point at it. */
#ifndef SKIDLESS_EVENTS_SCANNER_H
#define SKIDLESS_EVENTS_SCANNER_H

#include "events/words.h"

struct scanner {
	const char *text; /* has passed words_check() */
	const char *next;
	struct error *error;
};

/* The next character that is not white space. */
char scanner_peek(struct scanner *scanner);
/* Steps over white space, and over @signs if they come next, in any letter case. */
bool scanner_accept(struct scanner *scanner, const char *signs);
struct word scanner_take_until(struct scanner *scanner, const char *signs);
/* Returns -1. */
int scanner_expected(const struct scanner *scanner, const char *what);

/* Reads an unsigned expression as C would, such as 1ull<<38|1. Returns 0 or -1. */
int scanner_expression(struct scanner *scanner, uint64_t *value);

#endif
