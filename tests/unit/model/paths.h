/* Makes paths for tests out of text. */
#ifndef SKIDLESS_TESTS_MODEL_PATHS_H
#define SKIDLESS_TESTS_MODEL_PATHS_H

#include <string.h>

#include "trace/trace.h"

#define INSN_BYTES 4

struct test_path {
	struct trace_path path;
	struct trace_insn insns[TRACE_MAX_PATH];
	uint16_t untaken[TRACE_MAX_PATH];
};

/*
 * Each letter of @code is an instruction: '.' plain, 'l' load, 's' store, 'm' both, 'n' an untaken
 * branch. The last may be a taken one: 't' conditional, 'j' jump, 'c' call, 'r' return, and 'J'
 * or 'C' if indirect.
 */
static inline const struct trace_path *make_path(struct test_path *out, uint64_t start,
						 const char *code)
{
	static const char letters[] = ".lsmntjJcCr";
	struct trace_path *path = &out->path;

	*path = (struct trace_path){ .start = start, .insns = out->insns, .untaken = out->untaken };
	for (unsigned i = 0; code[i]; i++) {
		unsigned kind = strchr(letters, code[i]) - letters;
		unsigned listed = kind == TRACE_COND_TAKEN ? TRACE_COND_NOT_TAKEN : kind;

		path->last = path->size;
		path->size += INSN_BYTES;
		out->insns[i] =
			(struct trace_insn){ path->last,
					     TRACE_BIT(TRACE_INSTRUCTION) | TRACE_BIT(listed), 0 };
		if (kind == TRACE_COND_NOT_TAKEN)
			out->untaken[path->counts[kind]] = path->last;
		if (kind >= TRACE_COND_TAKEN)
			path->taken = kind;
		path->counts[kind] += kind != TRACE_INSTRUCTION;
		path->counts[TRACE_INSTRUCTION]++;
	}
	return path;
}

#endif
