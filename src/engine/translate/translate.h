/* The translator: from a unit's code to fragments in the cache. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_TRANSLATE_H
#define SKIDLESS_ENGINE_TRANSLATE_TRANSLATE_H

#include "engine/translate/cache.h"

/*
 * Makes sure that the cache holds @variant of the code at @pc, reading @unit from @memory.
 * Returns false, and why in @miss, if that code has to run natively.
 */
bool translate(struct cache *cache, struct unit *unit, const struct remote *memory, uint64_t pc,
	       unsigned variant, enum engine_miss *miss);
/* The same for code of a fluid unit, where the edition numbered @head has found itself stale. */
bool translate_again(struct cache *cache, struct unit *unit, const struct remote *memory,
		     uint64_t pc, uint32_t head, enum engine_miss *miss);
/* A fluid unit's code in a range is stale until it is asked for again. */
void translate_suspend(struct cache *cache, const struct unit *unit, uint64_t start, uint64_t end);

#endif
