/* The events in the first instructions of a fragment. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_INCREMENT_H
#define SKIDLESS_ENGINE_TRANSLATE_INCREMENT_H

#include "engine/translate/code_cache.h"

/* What must be added to counts that cover @from, for them to cover @to. */
struct increment increment_between(const struct trace_insn *insns, struct counted from,
				   struct counted to);

/* The sum of the @kinds in it. */
int increment_sum(const struct increment *increment, unsigned kinds);

/* The path through the first @count of @insns, which may end in a @taken branch. */
struct trace_path increment_path(uint64_t start, const struct trace_insn *insns,
				 const uint16_t *untaken, unsigned count, bool taken);

#endif
