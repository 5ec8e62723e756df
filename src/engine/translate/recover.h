/* Turns a thread that was stopped anywhere in the cache into one in a native state. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_RECOVER_H
#define SKIDLESS_ENGINE_TRANSLATE_RECOVER_H

#include <sys/user.h>

#include "engine/translate/code_cache.h"

struct recovery {
	uint64_t pc;	       /* the native address of the next instruction */
	struct increment owed; /* what the thread's counts lack */
	/* The trace lacks the first @unlogged instructions of this fragment. */
	const struct fragment *fragment;
	unsigned unlogged;
	bool overlogged; /* the last instruction in the trace has not run */
	int calls_owed;	 /* what the index of its ring of open calls lacks */

	bool in_runtime;     /* or in other code of ours that reads the program's memory */
	bool before_syscall; /* the runtime has begun the next instruction, a system call */
	bool after_syscall;  /* a system call has just returned, or is to be restarted */
	/* Unless @address is 0, the program's memory needs @value there. */
	uint64_t address, value;
};

/* Rewrites @regs, other than gs_base. Returns false if rip is in no code of the cache. */
bool recover(const struct code_cache *cache, const struct context *context,
	     struct user_regs_struct *regs, struct recovery *recovery);

#endif
