/* The names that need no list and no library. */
#ifndef SKIDLESS_EVENTS_GENERIC_H
#define SKIDLESS_EVENTS_GENERIC_H

#include "events/named.h"

/* perf's names and our own short ones. Those that @cpu lacks are there too, with a refusal. */
void generic_add_names(struct name_table *table, const struct cpu *cpu);
/* Intel's names for the events that the model produces. */
void generic_add_meanings(struct name_table *table, const struct cpu *cpu);

#endif
