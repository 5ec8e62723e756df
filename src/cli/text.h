/* Our messages. What comes from a user or a program is escaped, so that it stays text. */
#ifndef SKIDLESS_CLI_TEXT_H
#define SKIDLESS_CLI_TEXT_H

#include "views/text.h"

/* Prints one escaped line of ours on standard error. */
void text_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
