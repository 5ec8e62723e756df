/* Builds the planner's sentences. A phrase is a string on the heap; NULL is an empty one. */
#ifndef SKIDLESS_PLAN_PHRASE_H
#define SKIDLESS_PLAN_PHRASE_H

#include <stddef.h>
#include <stdint.h>

void phrase_add(char **phrase, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* What goes before item @index of @count in "a, b and c". */
const char *phrase_joint(size_t index, size_t count);

/* Such as "counters gp0-3 and fixed1". */
void phrase_add_counters(char **phrase, uint64_t counters);
/* Such as "registers 0x1a6 and 0x1a7 (offcore response)", from bits of enum shared_register. */
void phrase_add_registers(char **phrase, uint64_t registers);

#endif
