/* What ran natively, as `stat --json` lists it. */
#ifndef SKIDLESS_CLI_STAT_NATIVELY_H
#define SKIDLESS_CLI_STAT_NATIVELY_H

#include <jansson.h>

#include "engine/engine.h"

/* An object for each cause, with its processes. */
json_t *natively_to_json(const struct engine_fallbacks *fallbacks);

#endif
