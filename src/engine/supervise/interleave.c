/* Lanes take turns, in rounds: those that are near the earliest go a little past it. */
#include "engine/supervise/interleave.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A lane's turns are short while it meets others in the caches. Long ones are cheaper. */
#define SHORTEST_TURN 32
#define LONGEST_TURN  2048
#define KEY_IS_LANE   (1ULL << 62) /* so that it is no address of the program */
#define FULL_LANE     4096	   /* steps */

enum entry_kind {
	ENTRY_BATCH,
	ENTRY_SYNC,
	ENTRY_GAP,
};

struct lane_entry {
	STAILQ_ENTRY(lane_entry) in_lane;
	enum entry_kind kind;
	struct sync sync;

	struct trace_batch rest; /* its returns still count steps from the first */
	size_t done;		 /* steps */
	struct cache *cache;
	uint64_t room[];
};

struct crew *crew_new(const struct engine_observer *observer)
{
	struct crew *crew = memory_new(1, sizeof(*crew));

	crew->observer = observer;
	TAILQ_INIT(&crew->lanes);
	return crew;
}

void crew_free(struct crew *crew)
{
	free(crew->pending.items);
	free(crew);
}

struct lane *lane_new(struct crew *crew, void *observed, void *owner, struct lane *parent)
{
	struct lane *lane = memory_new(1, sizeof(*lane));

	*lane = (struct lane){ .crew = crew,
			       .observed = observed,
			       .owner = owner,
			       .time = crew->now,
			       .turn = SHORTEST_TURN };
	STAILQ_INIT(&lane->entries);
	TAILQ_INSERT_TAIL(&crew->lanes, lane, in_crew);
	crew->nr_lanes++;
	if (parent) {
		lane_add_sync(parent,
			      (struct sync){ SYNC_RELEASE, (uintptr_t)lane | KEY_IS_LANE, 0 });
		lane_add_sync(lane,
			      (struct sync){ SYNC_ACQUIRE, (uintptr_t)lane | KEY_IS_LANE, 1 });
	}
	return lane;
}

void lane_end(struct lane *lane)
{
	lane->owner = NULL;
}

bool lane_is_full(const struct lane *lane)
{
	return lane->nr_steps >= FULL_LANE;
}

bool lane_is_alone(const struct lane *lane)
{
	return lane->crew->nr_lanes == 1 && STAILQ_EMPTY(&lane->entries);
}

static struct lane_entry *add_entry(struct lane *lane, enum entry_kind kind, size_t room)
{
	struct lane_entry *entry =
		memory_aligned(_Alignof(struct lane_entry), sizeof(*entry) + roundup(room, 8));

	*entry = (struct lane_entry){ .kind = kind };
	STAILQ_INSERT_TAIL(&lane->entries, entry, in_lane);
	lane->is_asleep = false;
	return entry;
}

static void *keep(uint8_t **room, const void *items, size_t size)
{
	void *copy = *room;

	if (size)
		memcpy(copy, items, size);
	*room += size;
	return copy;
}

/* A path that was cut short is on its reader's stack, and so are its untaken branches. */
static const struct trace_path *keep_path(uint8_t **room, const struct trace_path *path)
{
	struct trace_path *copy = keep(room, path, sizeof(*path));

	copy->untaken =
		keep(room, path->untaken, path->counts[TRACE_COND_NOT_TAKEN] * sizeof(uint16_t));
	return copy;
}

void lane_add_batch(struct lane *lane, const struct trace_batch *batch, struct cache *cache)
{
	size_t steps = batch->count * sizeof(*batch->steps);
	size_t words = batch->nr_words * sizeof(*batch->words);
	size_t returns = batch->nr_returns * sizeof(*batch->returns);
	size_t path =
		batch->count == 1 ? sizeof(struct trace_path) + MAX_FRAGMENT * sizeof(uint16_t) : 0;
	struct trace_step *first;
	struct lane_entry *entry;
	uint8_t *room;

	if (!batch->count)
		return;
	if (lane_is_alone(lane)) {
		lane->crew->observer->accessed(lane->observed, batch);
		return;
	}
	entry = add_entry(lane, ENTRY_BATCH, steps + words + returns + path);
	room = (uint8_t *)entry->room;
	entry->cache = cache_get(cache);
	entry->rest = *batch;
	entry->rest.counts = NULL;
	entry->rest.steps = first = keep(&room, batch->steps, steps);
	entry->rest.words = keep(&room, batch->words, words);
	entry->rest.returns = keep(&room, batch->returns, returns);
	if (path)
		first->path = keep_path(&room, batch->steps->path);
	lane->nr_steps += batch->count;
}

void lane_add_sync(struct lane *lane, struct sync sync)
{
	struct lane *other;

	if (lane_is_alone(lane))
		return;
	lane->awaited_key = sync.kind & SYNC_WAITS ? sync.key : 0;
	if (sync.kind & SYNC_WOKE)
		TAILQ_FOREACH(other, &lane->crew->lanes, in_crew)
			other->is_asleep &= other->awaited_key != sync.key;
	if (sync.kind & (SYNC_RELEASE | SYNC_ACQUIRE))
		add_entry(lane, ENTRY_SYNC, 0)->sync = sync;
	if (sync.kind & SYNC_RELEASE)
		VECTOR_PUSH(&lane->crew->pending, (struct release){ lane, sync.key, sync.tsc });
}

void lane_add_gap(struct lane *lane)
{
	if (lane_is_alone(lane))
		lane->crew->observer->skipped(lane->observed, 0);
	else
		add_entry(lane, ENTRY_GAP, 0);
}

static void drop_first(struct lane *lane)
{
	struct lane_entry *entry = STAILQ_FIRST(&lane->entries);

	STAILQ_REMOVE_HEAD(&lane->entries, in_lane);
	cache_put(entry->cache);
	free(entry);
}

static bool precedes(const struct release *release, const struct sync *acquire)
{
	return release->tsc < acquire->tsc &&
	       (release->key == acquire->key ||
		(acquire->kind & SYNC_JOINS && release->key == KEY_EXIT));
}

/* Whether a release that came first in fact has yet to come in modelled time. */
static bool is_held(struct lane *lane)
{
	const struct lane_entry *entry = STAILQ_FIRST(&lane->entries);
	const struct crew *crew = lane->crew;

	if (!entry || !(entry->sync.kind & SYNC_ACQUIRE))
		return false;
	for (size_t i = 0; lane->held_at != crew->releases + 1 && i < crew->pending.count; i++)
		if (crew->pending.items[i].lane != lane &&
		    precedes(&crew->pending.items[i], &entry->sync))
			lane->held_at = crew->releases + 1;
	return lane->held_at == crew->releases + 1;
}

static void pass_release(struct lane *lane)
{
	struct crew *crew = lane->crew;
	struct release *release = crew->pending.items;

	while (release->lane != lane)
		release++;
	memmove(release, release + 1,
		(crew->pending.items + --crew->pending.count - release) * sizeof(*release));
	crew->releases++;
}

/* Delivers the steps of the first entry that start before @limit. Returns whether they met. */
static bool play(struct lane *lane, struct lane_entry *entry, uint64_t limit)
{
	struct trace_batch *rest = &entry->rest;
	struct trace_batch turn = { .steps = rest->steps,
				    .words = rest->words,
				    .returns = rest->returns,
				    .is_rehearsal = rest->is_rehearsal };
	bool met;

	for (; turn.count < rest->count && lane->time < limit; turn.count++) {
		lane->time += turn.steps[turn.count].path->counts[TRACE_INSTRUCTION];
		turn.nr_words += turn.steps[turn.count].path->nr_words;
	}
	for (struct trace_return *next = (struct trace_return *)rest->returns;
	     turn.nr_returns < rest->nr_returns && next->step - entry->done < turn.count;
	     turn.nr_returns++)
		next++->step -= entry->done;
	met = lane->crew->observer->accessed(lane->observed, &turn);

	rest->steps += turn.count;
	rest->count -= turn.count;
	rest->words += turn.nr_words;
	rest->nr_words -= turn.nr_words;
	rest->returns += turn.nr_returns;
	rest->nr_returns -= turn.nr_returns;
	entry->done += turn.count;
	lane->nr_steps -= turn.count;
	return met;
}

/* It has not been seen by when the other lanes were read, so its release may be missing. */
static bool is_too_new(const struct lane *lane, uint64_t read_at)
{
	const struct lane_entry *entry = STAILQ_FIRST(&lane->entries);

	return entry && entry->sync.kind & SYNC_ACQUIRE && entry->sync.tsc >= read_at;
}

/* Not until most of its turn is left, or the short turns of others would cut its own short. */
static bool is_due(const struct lane *lane)
{
	return !STAILQ_EMPTY(&lane->entries) &&
	       lane->time < lane->crew->now + MAX(lane->turn / 8, SHORTEST_TURN);
}

static void take_turn(struct lane *lane, uint64_t read_at)
{
	uint64_t start = MAX(lane->time, lane->crew->now), limit = lane->crew->now + lane->turn;
	bool met = false;

	lane->time = start;
	for (struct lane_entry *entry; (entry = STAILQ_FIRST(&lane->entries)) &&
				       lane->time < limit && !is_too_new(lane, read_at) &&
				       !is_held(lane);) {
		if (entry->kind == ENTRY_BATCH)
			met |= play(lane, entry, limit);
		else if (entry->kind == ENTRY_GAP)
			lane->crew->observer->skipped(lane->observed, 0);
		else if (entry->sync.kind & SYNC_RELEASE)
			pass_release(lane);
		if (!entry->rest.count)
			drop_first(lane);
	}
	lane->turn = met ? SHORTEST_TURN : MIN(lane->turn + (lane->time - start) / 4, LONGEST_TURN);
}

static void reap(struct crew *crew)
{
	for (struct lane *lane = TAILQ_FIRST(&crew->lanes), *next; lane; lane = next) {
		next = TAILQ_NEXT(lane, in_crew);
		if (lane->owner || !STAILQ_EMPTY(&lane->entries))
			continue;
		crew->observer->ended(lane->observed);
		TAILQ_REMOVE(&crew->lanes, lane, in_crew);
		crew->nr_lanes--;
		free(lane);
	}
}

/* The earliest lane that goes on, or NULL. One that has waited starts from the present. */
static struct lane *find_earliest(struct crew *crew, bool *has_work)
{
	struct lane *lane, *earliest = NULL;

	*has_work = false;
	TAILQ_FOREACH(lane, &crew->lanes, in_crew) {
		bool is_empty = STAILQ_EMPTY(&lane->entries);

		*has_work |= !is_empty;
		if (is_empty ? lane->is_asleep : is_held(lane))
			continue;
		lane->time = MAX(lane->time, crew->now);
		if (!earliest || lane->time < earliest->time)
			earliest = lane;
	}
	return earliest;
}

struct lane *crew_advance(struct crew *crew, uint64_t read_at)
{
	for (;;) {
		struct lane *lane, *earliest;
		bool has_work;

		reap(crew);
		earliest = find_earliest(crew, &has_work);
		if (!has_work || !earliest || is_too_new(earliest, read_at))
			return NULL;
		if (STAILQ_EMPTY(&earliest->entries))
			return earliest;
		crew->now = earliest->time;
		TAILQ_FOREACH(lane, &crew->lanes, in_crew)
			if (is_due(lane))
				take_turn(lane, read_at);
	}
}
