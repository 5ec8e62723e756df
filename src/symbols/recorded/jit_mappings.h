/* The code that a JIT dump lists, as mappings of that file, each from the time it was compiled. */
#ifndef SKIDLESS_SYMBOLS_RECORDED_JIT_MAPPINGS_H
#define SKIDLESS_SYMBOLS_RECORDED_JIT_MAPPINGS_H

#include "perfdata/read/recording.h"
#include "symbols/symbols.h"

struct jit_mappings;

/* @marker is the mapping by which the compiler has made its dump known. */
struct jit_mappings *jit_mappings_new(const struct recorded_mapping *marker,
				      const struct jitdump *dump,
				      const struct recording_info *info);
void jit_mappings_free(struct jit_mappings *jit);

/*
 * What was at @address at @moment, or NULL. If the recording's clock is not the dump's, it is the
 * last code to have been there, and @is_guess says whether there was any before it.
 */
const struct recorded_mapping *jit_mappings_find(struct jit_mappings *jit, uint64_t address,
						 uint64_t moment, bool *is_guess);
/* How many there were at @moment. */
size_t jit_mappings_known(const struct jit_mappings *jit, uint64_t moment);

#endif
