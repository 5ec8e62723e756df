/* The events that are counted or sampled when the user names none. */
#ifndef SKIDLESS_MEASURE_BACKENDS_DEFAULTS_H
#define SKIDLESS_MEASURE_BACKENDS_DEFAULTS_H

#include "measure/backends/backend.h"

/* Adds to the open @measurement the events that its request implies. Returns 0 or -1. */
int defaults_add_events(struct measurement *measurement, struct error *error);

/* What to sample on @cpu, for branch stacks of that filter, or for none. */
struct event_text defaults_sampled_event(const struct cpu *cpu, uint64_t branch_filter);
/* The kinds of branch that must be traced to fill the LBR. The engine keeps a call stack itself. */
unsigned defaults_logged_kinds(uint64_t filter);

#endif
