/* The weights of source lines, with the text of their files. */
#ifndef SKIDLESS_VIEWS_HTML_HEAT_H
#define SKIDLESS_VIEWS_HTML_HEAT_H

#include "views/views.h"

/* The files that a page holds. All events share them. */
struct heat_sources {
	json_t *texts; /* an array of Source, as types.js describes it */
	struct table files;
	size_t bytes;
};

void heat_sources_init(struct heat_sources *sources);
void heat_sources_free(struct heat_sources *sources);

/* A new array of Heat for the view's hottest lines. Adds their files to @sources, if they fit. */
json_t *heat_to_json(const struct view *view, struct heat_sources *sources);

#endif
