/* How the file behind one of the program's descriptors makes a call wait. */
#ifndef SKIDLESS_ENGINE_THREADS_DESCRIPTORS_H
#define SKIDLESS_ENGINE_THREADS_DESCRIPTORS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Of a socket or a terminal. All is zero for other files, and where we may not look. */
struct descriptor {
	int domain; /* AF_UNSPEC unless it is a socket */
	bool keeps_boundaries;
	uint64_t input_timeout, output_timeout; /* in nanoseconds */
	int minimum;				/* the bytes that a read waits for */
	int queued;				/* and those that are there */
};

struct descriptor descriptors_inspect(pid_t tid, int fd);

/* The completions that the program has yet to take from an io_uring. This needs Linux 5.16. */
struct completions {
	bool any, timer;
};

struct completions descriptors_completions(pid_t tid, int fd);

#endif
