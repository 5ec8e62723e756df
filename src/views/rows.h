/* What the views share: the names by which rows are grouped, and their way into JSON. */
#ifndef SKIDLESS_VIEWS_ROWS_H
#define SKIDLESS_VIEWS_ROWS_H

#include <sys/param.h>

#include "views/text.h"
#include "views/views.h"

/* A value for each key that was asked for, and zero for the others. */
struct view_names {
	const char *texts[VIEW_PROCESS];
	uint32_t pid, tid;
};

struct view_names view_names_of(const struct profile *profile, unsigned keys, uint32_t code,
				uint32_t thread);
/* The order of rows of equal weight, which must not depend on where strings are stored. */
int view_names_compare(const struct view_names *a, const struct view_names *b);
json_t *view_names_to_json(const struct view_names *names, unsigned keys);

int view_text_compare(const char *a, const char *b); /* either may be NULL */
json_t *view_share(uint64_t part, uint64_t whole);
/* Adds share, samples and period to @row, and returns it. */
json_t *view_weigh(const struct view *view, json_t *row, struct profile_weight weight);
/* The object that a view returns. It takes @rows. */
json_t *view_of_rows(json_t *rows, size_t total_rows);

#define VIEW_FOR_EACH_SHOWN(type, row, table, view)                               \
	for (const __typeof__(type) *(row) = (table)->rows;                       \
	     (row) && (size_t)((row) - (const __typeof__(type) *)(table)->rows) < \
			      MIN((table)->count, (view)->limit);                 \
	     (row)++)

#endif
