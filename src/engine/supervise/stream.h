/* What one thread did, on its way from the thread's context to the observer. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_STREAM_H
#define SKIDLESS_ENGINE_SUPERVISE_STREAM_H

#include "engine/supervise/interleave.h"
#include "engine/supervise/slowdown.h"
#include "engine/translate/recover.h"

struct stream {
	const struct engine_config *config;
	void *observed; /* the observer's thread */
	bool open;	/* until then, what the thread does is dropped */

	struct cache *cache;
	struct context *context; /* or NULL */
	uint32_t consumed;
	uint32_t held;	   /* the last path: only the record after it says where it went */
	uint64_t position; /* up to which the observer knows of every paced event, at the last mark
			    */
	bool after_gap;	   /* so the observer does not know the open calls */
	struct trace_counts owed; /* corrections to the tallies */

	int64_t focus_depth; /* while it has no context */
	bool is_aside;	     /* what is being read ran out of focus */

	struct code_survey survey; /* of the present window */

	/* ENGINE_MEMORY */
	struct lane *lane;
	uint32_t chunk;
	uint64_t *words; /* the next */
	struct open_hook hook;

	/* The plan outlives a context, which ends at exec. */
	struct stretch plan[PLAN_SLOTS];
	uint32_t passed, planned;
};

/* For a new thread, which starts as deep in focus as its stopped @parent is, if it has one. */
void stream_init(struct stream *stream, const struct engine_config *config,
		 const struct stream *parent);

/* These four are for a thread that is outside the cache. */
void stream_bind(struct stream *stream, struct cache *cache, struct context *context);
void stream_unbind(struct stream *stream);
void stream_open(struct stream *stream);
/* The thread has run instructions that we know nothing of. */
void stream_break(struct stream *stream);

/* Delivers what a thread has written so far, and extends its plan. */
void stream_drain(struct stream *stream);
/* Lets the thread write over what has been read. Returns false, instead, if its lane is full. */
bool stream_make_room(struct stream *stream);
/*
 * The thread has left the cache for @pc: delivers everything up to there. @registers are for a
 * stop that is due there, and may be NULL.
 */
void stream_settle(struct stream *stream, const struct recovery *recovery, uint64_t pc,
		   const struct trace_registers *registers);

/* ---- stream_words.c: for a stream that has a lane ---- */

/* Passes on paths from the trace, as far as @end, a mark or a full batch. Returns how many. */
size_t stream_take_words(struct stream *stream, uint32_t end);
void stream_deliver_words(struct stream *stream, struct trace_step step);

#endif
