/* Turns the raw words of paths into accesses, hooked calls and marks. See runtime/words.h. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_RAW_WORDS_H
#define SKIDLESS_ENGINE_SUPERVISE_RAW_WORDS_H

#include "engine/runtime/words.h"

struct sync {
	unsigned kind; /* a set of enum sync_kind */
	uint64_t key, tsc;
};

/* A thread's outermost hooked call that has not returned. Zero is none. */
struct open_hook {
	uint64_t stack; /* its pointer at the entry */
	struct trace_return call;
};

/* What a path did besides its accesses. */
struct path_news {
	struct sync sync; /* at its start; the kind is 0 for none */
	bool returned; /* at its end: @hook's call is complete, but for its step and its caller */
};

/* Rewrites the @count @words of one path. */
struct path_news raw_words_cook(uint64_t *words, unsigned count, struct open_hook *hook);

#endif
