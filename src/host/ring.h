/* The buffer into which the kernel writes the records of one CPU. */
#ifndef SKIDLESS_HOST_RING_H
#define SKIDLESS_HOST_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* With its first page, as much as the kernel lets anyone lock for each CPU. */
#define RING_DEFAULT_PAGES 128

struct ring {
	int fd; /* is readable when the ring is a quarter full, and never hangs up */
	struct perf_event_mmap_page *page;
	uint8_t *data;
	size_t size; /* of the data; a power of two */
};

/* @pages is a power of two. The ring takes events with the clock of @writer. Returns 0 or -1. */
int ring_open(struct ring *ring, int cpu, size_t pages, const struct perf_event_attr *writer,
	      struct error *error);
void ring_close(struct ring *ring);

/* Has the event @fd, which is for the same CPU, write here. Returns 0 or -1. */
int ring_adopt(const struct ring *ring, int fd, struct error *error);

/* Moves all that it holds, which is whole records, to @to. That has room for ring->size bytes. */
size_t ring_take(const struct ring *ring, void *to);

#endif
