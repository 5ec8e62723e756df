/* The state of the program at each instruction of the cache, kept small. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_MARKS_H
#define SKIDLESS_ENGINE_TRANSLATE_MARKS_H

#include "engine/translate/code_cache.h"

/* The most bytes of code from one mark of a range to the next. */
#define MAX_MARK_DISTANCE 1023

/* A state that holds from @code up to the next mark. */
struct mark {
	uint32_t code;
	uint32_t fragment;
	struct recovery_state state;
};

/* Ends the last range of @area, and starts one at its next byte. */
void marks_open_range(struct area *area, uint32_t fragment);
/* Marks the next byte of @area. The first byte of a range must have a mark. */
void marks_add(struct area *area, struct recovery_state state);
/* The mark that holds at @code, which is in @area. */
struct mark marks_find(const struct area *area, uint32_t code);

#endif
