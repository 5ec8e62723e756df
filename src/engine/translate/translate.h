/* The translator: from a unit's code to fragments in the cache. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_TRANSLATE_H
#define SKIDLESS_ENGINE_TRANSLATE_TRANSLATE_H

#include "engine/translate/cache.h"

/*
 * Makes sure that the cache holds @variant of the code at @pc, reading @unit from @memory, a
 * /proc/PID/mem. Returns false, and why in @miss, if that code has to run natively.
 */
bool translate(struct cache *cache, struct unit *unit, int memory, uint64_t pc, unsigned variant,
	       enum engine_miss *miss);

#endif
