/* CPUs, ISAs and event lists, by the names that users of the command and of the library type. */
#ifndef SKIDLESS_MEASURE_REQUEST_NAMES_H
#define SKIDLESS_MEASURE_REQUEST_NAMES_H

#include "arch/cpu.h"
#include "base/error.h"
#include "engine/isa.h"

#define LISTS_VARIABLE "SKIDLESS_EVENT_LISTS"

struct cpu_names {
	char text[160];
};

/* All of them, with commas between. */
struct cpu_names names_of_cpus(void);

/* These return NULL and the choices if @name is none of them. */
const struct cpu *names_find_cpu(const char *name, struct error *error);
/* It also refuses a level that this machine lacks. */
const struct isa *names_find_isa(const char *name, struct error *error);
/* The folder of Intel's lists: the @given one, or else the variable's, or NULL. */
const char *names_event_lists(const char *given);

#endif
