/* Puts a verdict on a cache line into words. */
#ifndef SKIDLESS_PROFILE_MEMORY_ADVICE_H
#define SKIDLESS_PROFILE_MEMORY_ADVICE_H

#include "profile/memory/sharing.h"

/* Fills in the line's objects and advice. */
void advice_give(struct sharing_line *line, struct strings *names);

#endif
