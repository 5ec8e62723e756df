/* From a list of events to the attrs, in groups and in order, that perf_event_open() is given. */
#ifndef SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_SETUP_H
#define SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_SETUP_H

#include <linux/perf_event.h>

#include "measure/backends/perf_event/machine.h"
#include "measure/request/request.h"

#define HOST_OUR_EVENT SIZE_MAX /* in place of an index: the user did not name it */

struct host_request {
	const struct host *host;
	/* The same text as each PMU's catalogue has read it; one list if there is no PMU. */
	const struct event_list *lists;
	const struct measure_request *sampling; /* NULL to count */
	bool starts_late;  /* by host_enable(), and not at the program's exec */
	bool inherits;	   /* new threads and processes are followed */
	bool keeps_groups; /* counts are not packed */
};

struct host_event {
	struct perf_event_attr attr;
	const struct event *event;  /* for one of ours, that which it serves */
	size_t index;		    /* in the lists */
	const struct host_pmu *pmu; /* NULL if it needs none */
	size_t leader;		    /* in the setup; members follow it */
};

static inline bool host_event_uses_brs(const struct host_event *opened)
{
	return opened->pmu && opened->pmu->has_brs && opened->attr.branch_sample_type;
}

struct host_setup {
	const struct host *host;
	VECTOR(struct host_event) events;
	bool is_packed; /* groups are of our making, for the counters that the CPU's row has */
	char *advice;	/* why our planner expects the kernel to refuse, or NULL */
};

/* Asks the kernel nothing. Returns 0 or -1; either way @setup needs host_setup_free(). */
int host_setup_make(struct host_setup *setup, const struct host_request *request,
		    struct error *error);
void host_setup_free(struct host_setup *setup);

/* Whether the event at @index in the lists is for only some types of core. */
bool host_setup_is_partial(const struct host_setup *setup, size_t index);

/*
 * Opens every event on this thread, and closes it again. On the way it settles what the user has
 * left open: the precision of P, the rings if none is named, and weak groups. Returns 0 or -1.
 * A packed setup fails too if one of its groups would never run.
 */
int host_setup_probe(struct host_setup *setup, struct error *error);

/* Explains the errno @cause with which the kernel refused @opened. Returns -1. */
int host_explain(const struct host_setup *setup, const struct host_event *opened, int cause,
		 struct error *error);

#endif
