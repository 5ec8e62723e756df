/* The choice between the model and the hardware, for a command that runs a program. */
#ifndef SKIDLESS_CLI_RUNNING_BACKEND_H
#define SKIDLESS_CLI_RUNNING_BACKEND_H

#include "cli/options.h"

/*
 * Settles shared->choice and shared->hardware. For each back end that it tries, it has @complete
 * add the default events and check the request; that returns as measure_prepare_stat() does.
 * Returns 0 or -1.
 */
int backend_choose(struct shared_options *shared, enum pmu first,
		   int (*complete)(void *request, struct error *error), void *request,
		   struct error *error);

/* These are about the back end that is being tried, or has been chosen. */
const struct event_list *backend_events(const struct shared_options *shared);
int backend_add_events(struct shared_options *shared, const char *text, struct error *error);
bool backend_can_count(const struct shared_options *shared, const char *name);

#endif
