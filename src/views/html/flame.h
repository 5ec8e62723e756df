/* A call tree in the compact form that the page draws. */
#ifndef SKIDLESS_VIEWS_HTML_FLAME_H
#define SKIDLESS_VIEWS_HTML_FLAME_H

#include "views/views.h"

/* A new Flame, as types.js describes it, of the heaviest @limit call paths. */
json_t *flame_to_json(const struct profile_event *event, size_t limit);

#endif
