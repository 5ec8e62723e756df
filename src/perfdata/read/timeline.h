/*
 * Puts samples in the order of their times. A recorder empties one CPU's buffer after another, and
 * not all recorders mark the rounds, so the first pass measures how far the file is out of order.
 */
#ifndef SKIDLESS_PERFDATA_READ_TIMELINE_H
#define SKIDLESS_PERFDATA_READ_TIMELINE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct timed_record {
	const struct perf_event_header *record;
	uint64_t time, position;
};

/* Gives the samples in the file's order; then false, and then the first again. */
typedef bool timeline_source(void *user, struct timed_record *next);

struct timeline;

/* It holds back at most about @max_held bytes. If that is too few it makes more passes. */
struct timeline *timeline_new(timeline_source *source, void *user, size_t max_held);
void timeline_free(struct timeline *timeline);

/* Takes the time of each sample, in the file's order, before the first timeline_next(). */
void timeline_note(struct timeline *timeline, uint64_t time);
bool timeline_is_empty(const struct timeline *timeline);
/* Behaves as the source does. Samples of the same time keep their order. */
bool timeline_next(struct timeline *timeline, struct timed_record *next);

#endif
