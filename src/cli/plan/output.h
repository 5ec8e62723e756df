/* Prints a plan as text or as JSON. */
#ifndef SKIDLESS_CLI_PLAN_OUTPUT_H
#define SKIDLESS_CLI_PLAN_OUTPUT_H

#include <stdio.h>

#include "plan/plan.h"

void plan_print_text(FILE *to, const struct plan *plan, const struct plan_options *options);
void plan_print_json(FILE *to, const struct plan *plan, const struct plan_options *options);

#endif
