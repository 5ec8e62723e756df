/* report --annotate: a function's source and instructions, with their samples and branches. */
#ifndef SKIDLESS_CLI_REPORT_ANNOTATE_H
#define SKIDLESS_CLI_REPORT_ANNOTATE_H

#include "cli/reading/input.h"
#include "profile/annotate.h"

/* Prints the function that the user @named. Returns 0 or -1. */
int annotate_show(struct input *input, const char *named, struct error *error);

/* The one of @functions that the user @named; or NULL, and an @error that offers others. */
const struct seen_function *annotate_choose(struct resolver *resolver,
					    const struct table *functions, const char *named,
					    struct error *error);

#endif
