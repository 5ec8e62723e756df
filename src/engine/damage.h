/* The error that ends a run whose program has written to our memory. */
#ifndef SKIDLESS_ENGINE_DAMAGE_H
#define SKIDLESS_ENGINE_DAMAGE_H

#include "engine/engine.h"

/* Returns -1. */
int damage_explain(const struct engine_damage *damage, struct error *error);

#endif
