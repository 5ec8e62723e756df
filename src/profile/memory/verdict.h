/* Judges a cache line: is it contended, is its sharing false or true, and what is to be done? */
#ifndef SKIDLESS_PROFILE_MEMORY_VERDICT_H
#define SKIDLESS_PROFILE_MEMORY_VERDICT_H

#include "profile/memory/sharing.h"

/* Whether so many transfers in so much time would slow a thread down. */
bool verdict_is_rapid(double transfers, double nanoseconds);
/* It does not need the line's accesses. @nr_threads are those of the whole recording. */
bool verdict_is_contended(const struct sharing_line *line, bool modelled, size_t nr_threads);
/* Fills in the rest of a line that has its accesses. */
void verdict_explain(struct sharing_line *line, struct strings *names);
/* The last step of that: the line's objects and advice. */
void verdict_advise(struct sharing_line *line, struct strings *names);

#endif
