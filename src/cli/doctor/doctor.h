/* What `doctor` finds out about this machine. */
#ifndef SKIDLESS_CLI_DOCTOR_DOCTOR_H
#define SKIDLESS_CLI_DOCTOR_DOCTOR_H

#include <jansson.h>

/* The object that `doctor --json` prints; docs/hardware.md has its keys. */
json_t *doctor_facts(void);

#endif
