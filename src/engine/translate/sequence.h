/* The restartable sequences of a module. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_SEQUENCE_H
#define SKIDLESS_ENGINE_TRANSLATE_SEQUENCE_H

#include "engine/translate/module.h"

/* Adds the one that the struct rseq_cs at @address of @memory describes, if it is of the module. */
void sequence_add(struct module *module, const struct remote *memory, uint64_t address);
/* The one that holds @pc, or NULL. */
const struct sequence *sequence_at(const struct module *module, uint64_t pc);
/* Forgets those that overlap a range. */
void sequence_forget(struct module *module, uint64_t start, uint64_t end);

#endif
