/*
 * Makes a system call on a thread's behalf, where we must act right before it and right after: one
 * that installs a seccomp filter, that takes away our means to map memory, or that our memory is in
 * the way of. None of them blocks. The thread stops before its instruction, and goes on after it.
 */
#ifndef SKIDLESS_ENGINE_THREADS_PROXY_H
#define SKIDLESS_ENGINE_THREADS_PROXY_H

#include "engine/threads/thread.h"

/*
 * Both return as syscall_entry() does. An exclusive call waits until no other thread of the space
 * is in the cache, and unless it installs a filter, is made with our memory unmapped.
 */
bool proxy_request(struct thread *thread, const struct syscall *call, bool is_exclusive);
bool proxy_request_reserve(struct thread *thread);
/* Withdraws a PROXY_SYSCALL. */
void proxy_cancel(struct thread *thread);
/* For a thread that has stopped before the instruction. */
void proxy_do_job(struct thread *thread);

/* @flags are SECCOMP_FILTER_FLAG_*. */
bool proxy_installs_filter(const struct syscall *call, uint64_t *flags);

#endif
