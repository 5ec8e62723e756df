/* Lists of registers, as in perf's --intr-regs. */
#ifndef SKIDLESS_CLI_RECORD_REGISTERS_H
#define SKIDLESS_CLI_RECORD_REGISTERS_H

#include <stdint.h>

#include "base/error.h"

/* Adds those of @text, or all but the XMM ones if it is NULL, to @set. Returns 0 or -1. */
int registers_parse(uint64_t *set, const char *text, struct error *error);

#endif
