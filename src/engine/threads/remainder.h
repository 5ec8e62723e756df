/* What is left of a call that a stop has ended early, as another call. */
#ifndef SKIDLESS_ENGINE_THREADS_REMAINDER_H
#define SKIDLESS_ENGINE_THREADS_REMAINDER_H

#include "engine/threads/thread.h"

/* The next part of it. Its result adds to that of the call. */
struct remainder {
	struct syscall call;
	uint64_t size;	  /* its result if it does all that it is asked to */
	uint64_t counter; /* 0, or the address of an unsigned int that its result adds to instead */
	bool is_polled;	  /* the kernel may not wake it when it could end */
	bool is_wait;	  /* for events, which may never come */
};

/* For a @call that has just returned. Returns false if it would natively have ended there too. */
bool remainder_find(const struct thread *thread, const struct syscall *call,
		    struct remainder *rest);

#endif
