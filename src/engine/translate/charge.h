/* The events in the first instructions of a fragment. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_CHARGE_H
#define SKIDLESS_ENGINE_TRANSLATE_CHARGE_H

#include "engine/translate/cache.h"

/* What must be added to counts that cover @from, for them to cover @to. */
struct charge charge_between(const struct trace_insn *insns, struct charged from,
			     struct charged to);

/* The sum of the @kinds in it. */
int charge_sum(const struct charge *charge, unsigned kinds);

/* The path through the first @count of @insns, which may end in a @taken branch. */
struct trace_path charge_path(uint64_t start, const struct trace_insn *insns,
			      const uint16_t *untaken, unsigned count, bool taken);

#endif
