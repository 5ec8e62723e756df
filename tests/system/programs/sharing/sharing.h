/*
 * What the programs with known sharing have in common. In each, comments mark the lines that a
 * report should name. Built with -DPADDED, one that has false sharing is cured of it.
 */
#ifndef SKIDLESS_TESTS_SHARING_H
#define SKIDLESS_TESTS_SHARING_H

#include <stdalign.h>

#include "check.h"

#define LINE 64

#ifndef THREADS
#define THREADS 4
#endif

#ifndef ROUNDS
#define ROUNDS 500000L
#endif

#ifdef PADDED
#define APART alignas(LINE)
#else
#define APART
#endif

/* Runs @function in @count threads at once. Each is given its number. */
static inline void run_together(void *(*function)(void *), long count)
{
	pthread_t threads[THREADS];

	for (long i = 0; i < count; i++)
		threads[i] = start_thread(function, (void *)i);
	for (long i = 0; i < count; i++)
		join_thread(threads[i]);
}

#endif
