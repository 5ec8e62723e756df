/*
 * The views of a profile, each as a new JSON object, from which text and HTML are made too. All
 * have "rows", heaviest first, and "total_rows", their number before the limit. Shares are
 * fractions of 1. A name that is not known is null. docs/report.md describes every member.
 */
#ifndef SKIDLESS_VIEWS_VIEWS_H
#define SKIDLESS_VIEWS_VIEWS_H

#include <jansson.h>

#include "profile/profile.h"

enum view_key {
	VIEW_FUNCTION,
	VIEW_LINE,
	VIEW_ADDRESS,
	VIEW_LIBRARY,
	VIEW_COMMAND, /* these three need PROFILE_COMMANDS, PROFILE_PROCESSES and PROFILE_THREADS */
	VIEW_PROCESS,
	VIEW_THREAD,
	NR_VIEW_KEYS,
};

/* Their names in JSON: function, line, address, library, command, pid and tid. */
extern const char *const view_key_names[NR_VIEW_KEYS];

#define VIEW_BY(key)	 (1u << (key)) /* a set of keys is a mask of these */
#define VIEW_BY_FUNCTION (VIEW_BY(VIEW_FUNCTION) | VIEW_BY(VIEW_LIBRARY))
#define VIEW_BY_ADDRESS	 (VIEW_BY_FUNCTION | VIEW_BY(VIEW_LINE) | VIEW_BY(VIEW_ADDRESS))
#define VIEW_ALL_ROWS	 SIZE_MAX

/* What a view is made of. */
struct view {
	const struct profile *profile;
	const struct profile_event *event;
	size_t limit; /* of rows */
};

/* { event, kind, samples, period } */
json_t *view_event(const struct profile_event *event);

/* Rows: { each of @keys, share, samples, period } */
json_t *view_functions(const struct view *view, unsigned keys);

/*
 * Needs PROFILE_STACKS. Rows: { function, library, children, self, samples, self_samples, callers,
 * callees }, the last two being lists of { function, library, share, samples }. If @function is
 * not NULL, only rows of that name are kept. "hottest" has the five rows with the most self.
 */
json_t *view_callers(const struct view *view, const char *function);

/*
 * Needs PROFILE_BRANCHES. Rows: { from: { each of @from_keys }, to: { each of @to_keys }, share,
 * count, mispredicted }. Also has the sums "count" and "mispredicted", and "most_mispredicted":
 * such rows in that order, of "total_mispredicted_rows".
 */
json_t *view_branches(const struct view *view, unsigned from_keys, unsigned to_keys);

/*
 * Needs PROFILE_BLOCKS. Rows: { start, end: { VIEW_BY_ADDRESS }, share, count, cycles, mean_cycles,
 * counters: [ { event, total, saturated } ] }. Also has the sums "count" and "cycles".
 */
json_t *view_blocks(const struct view *view);

/* Needs PROFILE_STACKS. Rows: { stack: [ names, outermost first ], share, samples, period } */
json_t *view_stacks(const struct view *view);

/* Needs no profile, has no rows and makes its own pass. A field that no event has gives null. */
json_t *view_summary(struct recording *recording);

#endif
