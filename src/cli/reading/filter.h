/* Which samples of a recording the user asked for. */
#ifndef SKIDLESS_CLI_READING_FILTER_H
#define SKIDLESS_CLI_READING_FILTER_H

#include "base/memory.h"
#include "events/words.h"
#include "perfdata/read/recording.h"

enum filter_kind {
	FILTER_EVENT,
	FILTER_COMM,
	FILTER_PID,
	FILTER_TID,
	FILTER_CPU,
	FILTER_TIME,
	NR_FILTER_KINDS,
};

struct filter_term {
	struct word name;     /* of an event or a thread */
	uint64_t first, last; /* numbers, or nanoseconds */
};

/* A sample passes if it meets one term of each kind that has any. Zero lets all pass. */
struct filter {
	VECTOR(struct filter_term) terms[NR_FILTER_KINDS];
};

/* Adds an option's value, which must outlast the filter. Returns 0 or -1. */
int filter_add(struct filter *filter, enum filter_kind kind, const char *text, struct error *error);
void filter_free(struct filter *filter);

/* A filter at work on one recording. */
struct selection {
	const struct filter *filter;
	struct recording *recording;
	bool *events; /* by index */
	bool has_passed, has_refused;
};

/*
 * Hides the other samples of @recording, and merges the types of core that are left. Returns -1 if
 * it lacks what the filter asks about.
 */
int selection_start(struct selection *selection, const struct filter *filter,
		    struct recording *recording, struct error *error);
void selection_free(struct selection *selection);

#endif
