/* Text for people. What comes from a user or a program is escaped, so that it stays text. */
#ifndef SKIDLESS_CLI_TEXT_H
#define SKIDLESS_CLI_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "views/text.h"

/* Prints text_escape(@text, ""). */
void text_print(FILE *to, const char *text);
/* Prints @json, in ASCII and with a final newline, and releases it. */
void text_print_json(FILE *to, json_t *json);

/* Prints one escaped line of ours on standard error. */
void text_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct grouped_number {
	char text[sizeof("18,446,744,073,709,551,615")];
};

struct grouped_number text_group_digits(uint64_t number);

#endif
