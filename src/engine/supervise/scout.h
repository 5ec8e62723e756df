/*
 * The scout is a second thread of the supervisor. It shows batches to observer.foreseen(), while
 * the first reads later ones and gives earlier ones to observer.accessed().
 */
#ifndef SKIDLESS_ENGINE_SUPERVISE_SCOUT_H
#define SKIDLESS_ENGINE_SUPERVISE_SCOUT_H

#include "engine/engine.h"

/* What is out with the scout from one thread of the program. */
struct errands {
	void *observed;
	unsigned count;
	uint32_t oldest_chunk; /* none of their words is in an earlier one */
};

/* Returns NULL if there is no second CPU or thread for it. */
struct scout *scout_new(const struct engine_observer *observer);
void scout_free(struct scout *scout);

/* Room for the steps of the next batch. */
struct trace_step *scout_next_steps(struct scout *scout);
/* @batch has its steps in that room. Its paths and words must last until it has been delivered. */
void scout_send(struct scout *scout, struct errands *errands, const struct trace_batch *batch,
		uint32_t chunk);
/* Delivers the batches that it has finished with. */
void scout_collect(struct scout *scout);
/* Waits for the oldest batch, and delivers it. There must be one. */
void scout_await(struct scout *scout);
/* Delivers all. This comes before any other call to the observer. @scout may be NULL. */
void scout_flush(struct scout *scout);

#endif
