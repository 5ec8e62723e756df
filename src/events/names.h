/* Event names. */
#ifndef SKIDLESS_EVENTS_NAMES_H
#define SKIDLESS_EVENTS_NAMES_H

#include <stdint.h>

#include "events/words.h"

/* Returns 0 and the encoding, or -1 and why the model lacks it or what may have been meant. */
int names_find(struct word name, uint64_t *config, struct error *error);

#endif
