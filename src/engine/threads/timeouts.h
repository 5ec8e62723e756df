/* What blocking calls do when a stop wakes them, and how long they would have waited. */
#ifndef SKIDLESS_ENGINE_THREADS_TIMEOUTS_H
#define SKIDLESS_ENGINE_THREADS_TIMEOUTS_H

#include "engine/threads/descriptors.h"
#include "engine/threads/thread.h"

/* Flags of io_uring_enter(), since Linux 6.12 and 6.13. */
#define IO_URING_ABSOLUTE   (1U << 5)
#define IO_URING_REGISTERED (1U << 6) /* its arguments are in memory that we cannot find */

struct timeout {
	uint64_t length; /* in nanoseconds, or UINT64_MAX for none */
	long result;	 /* of a call that has done nothing by then */
	bool renews;	 /* it starts afresh whenever the call makes progress */
};

/* Whether a stop makes this call fail, end early or lose its timeout. */
bool timeouts_is_fragile(uint32_t number);
/* Whether the result of @call says that it was woken having done nothing, and is ours to repair. */
bool timeouts_was_woken(const struct thread *thread, const struct syscall *call);
struct timeout timeouts_find(const struct thread *thread, const struct syscall *call);
/* Leaves in memory what @call does when it times out. */
void timeouts_expire(const struct thread *thread, const struct syscall *call);
/* Of the ring of an io_uring_enter(); none if that is not named by a descriptor. */
struct completions timeouts_completions(const struct thread *thread, const struct syscall *call);

#endif
