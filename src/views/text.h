/* Names and numbers from a file or a program, made safe for a terminal and for JSON. */
#ifndef SKIDLESS_VIEWS_TEXT_H
#define SKIDLESS_VIEWS_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Returns a new string in which these are written as \xNN: bytes that are not UTF-8, characters
 * that take no room on a terminal, and the bytes in @also.
 */
char *text_escape(const char *text, const char *also);
/* Prints text_escape(@text, ""). */
void text_print(FILE *to, const char *text);

struct grouped_number {
	char text[sizeof("18,446,744,073,709,551,615")];
};

struct grouped_number text_group_digits(uint64_t number);

/* A JSON string: @text itself if it is UTF-8, else escaped. NULL becomes null. */
json_t *text_to_json(const char *text);
json_t *text_list_to_json(const char *const *texts, size_t count);
/* JSON has no room for a count over 2^63, which only a damaged file gives. */
json_t *text_count_to_json(uint64_t count);
/* A string such as "0x1f": as a number it would lose bits in most readers. */
json_t *text_hex_to_json(uint64_t number);
/* The JSON printer: prints @json, in ASCII and with a final newline, and releases it. */
void text_print_json(FILE *to, json_t *json);

#endif
