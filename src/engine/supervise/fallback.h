/* Keeps account of what ran natively: in which process, why, and for how much CPU time. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_FALLBACK_H
#define SKIDLESS_ENGINE_SUPERVISE_FALLBACK_H

#include "base/memory.h"
#include "engine/engine.h"

struct supervisor;
struct thread;

/* Of a thread that we trace. */
struct fallback_account {
	struct engine_fallback pending; /* not yet in the result */
	uint64_t resumed_at;		/* its run time as it last went on natively, or 0 */
};

/* The processes that we have detached from, whose CPU time is polled. */
struct fallback_watches {
	VECTOR(struct fallback_watch) all;
	uint64_t next_poll;
	bool is_past_delay;
};

/* For a stopped thread that is about to run natively until its next stop. */
void fallback_begin(struct thread *thread);
/* It has run natively since then, or has lost a window, or is being detached for good. */
void fallback_note(struct thread *thread, enum fallback_cause cause);
/* Before it ends, rests or changes programs. */
void fallback_flush(struct thread *thread);

/* Does what is due. Returns when to call it again, or UINT64_MAX. */
uint64_t fallback_poll(struct supervisor *supervisor, uint64_t now);
/* Completes the result, once no thread is left. */
void fallback_finish(struct supervisor *supervisor);

#endif
