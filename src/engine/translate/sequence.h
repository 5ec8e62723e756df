/* The restartable sequences of a unit. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_SEQUENCE_H
#define SKIDLESS_ENGINE_TRANSLATE_SEQUENCE_H

#include "engine/translate/unit.h"

/* Adds the one that the struct rseq_cs at @address of @memory describes, if it is of the unit. */
void sequence_add(struct unit *unit, const struct remote *memory, uint64_t address);
/* The one that holds @pc, or NULL. */
const struct sequence *sequence_at(const struct unit *unit, uint64_t pc);
/* Forgets those that overlap a range. */
void sequence_forget(struct unit *unit, uint64_t start, uint64_t end);

#endif
