/* The text of an annotation's source lines. */
#ifndef SKIDLESS_PROFILE_ANNOTATE_SOURCE_H
#define SKIDLESS_PROFILE_ANNOTATE_SOURCE_H

#include "profile/annotate.h"

/* Fills in the lines' texts, and adds a note for each file that is missing or may be stale. */
void annotate_read_sources(struct annotation *annotation, struct resolver *resolver,
			   const struct seen_function *function);

#endif
