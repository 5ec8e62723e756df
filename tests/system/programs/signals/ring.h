/* A small io_uring. */
#ifndef SKIDLESS_TESTS_RING_H
#define SKIDLESS_TESTS_RING_H

#include <linux/io_uring.h>

#include "check.h"

#define ENTRIES 4

static struct io_uring_params params;
static struct io_uring_sqe *entries;
static char *rings;
static int ring;

static inline void open_ring(void)
{
	params = (struct io_uring_params){ 0 };
	ring = (int)syscall(SYS_io_uring_setup, ENTRIES, &params);
	if (ring < 0 || !(params.features & IORING_FEAT_EXT_ARG))
		skip("io_uring is forbidden, or older than Linux 5.11");
	rings = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	entries = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	CHECK(rings != MAP_FAILED && entries != MAP_FAILED);
}

static inline unsigned *field(unsigned offset)
{
	return (unsigned *)(rings + offset);
}

static inline void queue(struct io_uring_sqe entry)
{
	unsigned index = (*field(params.sq_off.tail))++;

	entries[index] = entry;
	field(params.sq_off.array)[index] = index;
}

#endif
