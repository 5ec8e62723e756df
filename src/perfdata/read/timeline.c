/* A sample waits in a heap only while an earlier one is still to come. */
#include "perfdata/read/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/order.h"
#include "perfdata/read/cursor.h"

#define RUN_SAMPLES 1024

struct timeline_run {
	uint64_t earliest; /* in it; once settled, in all that follow too */
	bool is_shuffled;
};

/* A rank is a time, and below it the number of the sample in the file. */
#define LAST_RANK (~(__uint128_t)0)

struct waiting {
	__uint128_t rank;
	uint64_t position;
	struct perf_event_header *copy;
};

struct timeline {
	timeline_source *source;
	void *user;
	VECTOR(struct timeline_run) runs;
	uint64_t nr_noted, last_noted;
	bool is_settled;

	VECTOR(struct waiting) heap;
	size_t held, max_held;
	__uint128_t floor, ceiling; /* this pass gives the ranks in [floor, ceiling) */
	uint64_t nr_read;
	uint64_t horizon; /* no unread sample is earlier */
	bool is_at_end;
	void *given; /* the copy that the caller has */
};

struct timeline *timeline_new(timeline_source *source, void *user, size_t max_held)
{
	struct timeline *timeline = memory_new(1, sizeof(*timeline));

	*timeline = (struct timeline){
		.source = source, .user = user, .max_held = max_held, .ceiling = LAST_RANK
	};
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	for (size_t i = 0; i < timeline->heap.count; i++)
		free(timeline->heap.items[i].copy);
	free(timeline->heap.items);
	free(timeline->runs.items);
	free(timeline->given);
	free(timeline);
}

void timeline_note(struct timeline *timeline, uint64_t time)
{
	if (timeline->nr_noted++ % RUN_SAMPLES) {
		struct timeline_run *last = &timeline->runs.items[timeline->runs.count - 1];

		last->earliest = MIN(last->earliest, time);
		last->is_shuffled |= time < timeline->last_noted;
	} else {
		VECTOR_PUSH(&timeline->runs, (struct timeline_run){ .earliest = time });
	}
	timeline->last_noted = time;
}

bool timeline_is_empty(const struct timeline *timeline)
{
	return !timeline->nr_noted;
}

static void settle(struct timeline *timeline)
{
	struct timeline_run *runs = timeline->runs.items;

	for (size_t i = timeline->runs.count; i > 1; i--)
		runs[i - 2].earliest = MIN(runs[i - 2].earliest, runs[i - 1].earliest);
	timeline->is_settled = true;
}

/* The earliest that can follow sample @number, which has @time. */
static uint64_t horizon_after(const struct timeline *timeline, uint64_t number, uint64_t time)
{
	const struct timeline_run *runs = timeline->runs.items;
	const size_t index = number / RUN_SAMPLES, count = timeline->runs.count;

	if (index < count && runs[index].is_shuffled)
		return runs[index].earliest;
	return index + 1 < count ? MIN(time, runs[index + 1].earliest) : time;
}

static size_t cost_of(const struct waiting *waiting)
{
	return sizeof(*waiting) + waiting->copy->size;
}

static int compare_waiting(const void *left, const void *right)
{
	const struct waiting *a = left, *b = right;

	return COMPARE(a->rank, b->rank);
}

/* Leaves the later half to another pass. A sorted array is still a heap. */
static void postpone(struct timeline *timeline)
{
	VECTOR_SORT(&timeline->heap, compare_waiting);
	while (timeline->held > timeline->max_held / 2 && timeline->heap.count > 1) {
		struct waiting *last = &timeline->heap.items[--timeline->heap.count];

		timeline->ceiling = last->rank;
		timeline->held -= cost_of(last);
		free(last->copy);
	}
}

static void hold(struct timeline *timeline, const struct timed_record *sample, __uint128_t rank)
{
	const size_t size = size_of_record(sample->record);
	const struct waiting new = { rank, sample->position,
				     memcpy(memory_new(size, 1), sample->record, size) };
	size_t hole = timeline->heap.count;
	struct waiting *heap;

	new.copy->size = size;
	VECTOR_PUSH(&timeline->heap, new);
	for (heap = timeline->heap.items; hole && rank < heap[(hole - 1) / 2].rank;
	     hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = new;
	timeline->held += cost_of(&new);
	if (timeline->held > timeline->max_held)
		postpone(timeline);
}

static struct timed_record release(struct timeline *timeline)
{
	struct waiting *heap = timeline->heap.items;
	const size_t count = --timeline->heap.count;
	const struct waiting first = heap[0], last = heap[count];
	size_t hole = 0;

	for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
		child += child + 1 < count && heap[child + 1].rank < heap[child].rank;
		if (last.rank < heap[child].rank)
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = last;
	timeline->held -= cost_of(&first);
	timeline->given = first.copy;
	return (struct timed_record){ first.copy, first.rank >> 64, first.position };
}

/* Reads one sample. Returns whether it is the next in time, and so needs no copy. */
static bool read_one(struct timeline *timeline, struct timed_record *next)
{
	__uint128_t rank;

	timeline->is_at_end = !timeline->source(timeline->user, next);
	if (timeline->is_at_end)
		return false;
	rank = (__uint128_t)next->time << 64 | timeline->nr_read;
	timeline->horizon = horizon_after(timeline, timeline->nr_read++, next->time);
	if (rank < timeline->floor || rank >= timeline->ceiling)
		return false;
	if (!timeline->heap.count && next->time <= timeline->horizon)
		return true;
	hold(timeline, next, rank);
	return false;
}

/* Returns whether any samples were left to it. */
static bool start_next_pass(struct timeline *timeline)
{
	timeline->floor = timeline->ceiling == LAST_RANK ? 0 : timeline->ceiling;
	timeline->ceiling = LAST_RANK;
	timeline->nr_read = 0;
	timeline->is_at_end = false;
	return timeline->floor;
}

bool timeline_next(struct timeline *timeline, struct timed_record *next)
{
	if (!timeline->is_settled)
		settle(timeline);
	free(timeline->given);
	timeline->given = NULL;
	for (;;) {
		if (timeline->heap.count &&
		    (timeline->is_at_end ||
		     timeline->heap.items[0].rank >> 64 <= timeline->horizon)) {
			*next = release(timeline);
			return true;
		}
		if (timeline->is_at_end && !start_next_pass(timeline))
			return false;
		if (read_one(timeline, next))
			return true;
	}
}
