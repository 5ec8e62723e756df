/* Intel's names as libpfm4 has them, for any CPU that it knows. Not thread-safe. */
#ifndef SKIDLESS_EVENTS_PFM_H
#define SKIDLESS_EVENTS_PFM_H

#include "events/named.h"

/* Returns NULL, or why the library cannot be loaded; then the others find no names. */
const char *libpfm_load(const struct cpu *cpu);

/* Adds each event with each of its unit masks, as "event.umask". */
void libpfm_add_names(struct name_table *table, const struct cpu *cpu);

/* Takes libpfm4's own syntax, with several unit masks or attributes such as ":c=1". */
bool libpfm_encode(const struct cpu *cpu, struct word text, struct event_encoding *encoding);

#endif
