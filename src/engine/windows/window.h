/* One window: a thread is seized, runs in the cache for a fixed time, and is detached. */
#ifndef SKIDLESS_ENGINE_WINDOWS_WINDOW_H
#define SKIDLESS_ENGINE_WINDOWS_WINDOW_H

#include "engine/threads/thread.h"
#include "engine/windows/process_table.h"

#define WINDOW_LENGTH 8e5 /* nanoseconds */

/* What windows have cost the program, in nanoseconds. */
struct window_costs {
	double debt;   /* that no gap between windows has yet made up for */
	double stalls; /* its waits for us, which are not yet in the debt */
};

extern const struct run_hooks window_hooks;

/* Comes right before a thread is seized. Returns false if it has to be left alone. */
bool window_request(struct thread *thread, struct process_table *process_table,
		    struct window_costs *costs);
/* A thread that sleeps does not close its window. */
bool window_is_overdue(const struct thread *thread, uint64_t now);

#endif
