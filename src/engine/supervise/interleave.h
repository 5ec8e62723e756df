/*
 * Puts the traces of a process's threads in one order, by the instructions that each has run,
 * whether or not this machine ran them at once. Each thread has a lane, where its trace waits for
 * the others to catch up. It touches no thread itself.
 */
#ifndef SKIDLESS_ENGINE_SUPERVISE_INTERLEAVE_H
#define SKIDLESS_ENGINE_SUPERVISE_INTERLEAVE_H

#include <sys/queue.h>

#include "engine/supervise/raw_words.h"
#include "engine/translate/cache.h"

struct lane {
	struct crew *crew;
	TAILQ_ENTRY(lane) in_crew;
	void *observed;
	void *owner; /* NULL once the thread has ended */

	STAILQ_HEAD(, lane_entry) entries;
	size_t nr_steps; /* in those */
	uint64_t time;	 /* in instructions, of the first of them */
	unsigned turn;	 /* how far past the earliest it may go */
	bool is_asleep;	 /* so that nothing waits for it, until it has more */
	uint64_t awaited_key;
	uint64_t held_at; /* its crew's releases, plus one, when it last had to wait for one */
};

struct release {
	const struct lane *lane;
	uint64_t key, tsc;
};

struct crew {
	const struct engine_observer *observer;
	LIST_ENTRY(crew) in_all;
	TAILQ_HEAD(, lane) lanes;
	size_t nr_lanes;

	uint64_t now;			/* no lane that goes on is earlier */
	VECTOR(struct release) pending; /* in lanes' entries */
	uint64_t releases;		/* that have been passed */

	/* For its caller: the lane that it has been waiting for, at which time, and since when. */
	const struct lane *awaited;
	uint64_t awaited_time, awaited_since, checked_at;
};

/* Its caller frees it when it has no lanes left. */
struct crew *crew_new(const struct engine_observer *observer);
void crew_free(struct crew *crew);

/* It starts after what @parent, if it has one, has done so far. */
struct lane *lane_new(struct crew *crew, void *observed, void *owner, struct lane *parent);
/* The observer hears of its end, and it is freed, once its turns are over. */
void lane_end(struct lane *lane);

/* Paths that are not @cache's own come one at a time. */
void lane_add_batch(struct lane *lane, const struct trace_batch *batch, struct cache *cache);
void lane_add_sync(struct lane *lane, struct sync sync);
void lane_add_gap(struct lane *lane);
/* Then nothing waits in it, and marks mean nothing. */
bool lane_is_alone(const struct lane *lane);
/* Whether its thread should be held back. */
bool lane_is_full(const struct lane *lane);

/*
 * Delivers what it can. Every lane has all that its thread wrote before the TSC was @read_at.
 * Returns an empty lane that holds up the rest until it has more or is asleep; or NULL.
 */
struct lane *crew_advance(struct crew *crew, uint64_t read_at);

#endif
