/* Turns the raw memrefs of paths into accesses, hooked calls and marks. See runtime/memrefs.h. */
#ifndef SKIDLESS_ENGINE_STREAM_RAW_MEMREFS_H
#define SKIDLESS_ENGINE_STREAM_RAW_MEMREFS_H

#include "engine/runtime/memrefs.h"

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

/* Rewrites the @count @memrefs of one path. */
struct path_news raw_memrefs_cook(uint64_t *memrefs, unsigned count, struct open_hook *hook);

#endif
