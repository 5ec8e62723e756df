/* What a server may do to itself once it has started. $CONFINE has any of the words below. */
#ifndef SKIDLESS_TESTS_CONFINE_H
#define SKIDLESS_TESTS_CONFINE_H

#include <malloc.h>
#include <sys/resource.h>

#include "filter.h"

/* What the server itself calls, also while it starts and ends threads. */
#define ALLOW_SERVER                                                                              \
	ALLOW_THREADS, ALLOW(read), ALLOW(write), ALLOW(close), ALLOW(epoll_wait), ALLOW(sendto), \
		ALLOW(recvfrom), ALLOW(clock_nanosleep), ALLOW(restart_syscall),                  \
		ALLOW(rt_sigreturn), ALLOW(getpid), ALLOW(gettid), ALLOW(tgkill), ALLOW(rseq),    \
		ALLOW(set_robust_list), ALLOW(mmap), ALLOW(mprotect), ALLOW(munmap),              \
		ALLOW(exit_group)

static inline void filter_all_threads(struct sock_filter *filter, int length)
{
	CHECK(try_filter(filter, length, SECCOMP_FILTER_FLAG_TSYNC) == 0);
}

/* As Docker's default: ordinary calls are allowed by name, and all others fail. */
static inline void allow_ordinary_calls(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER,	    ALLOW_SERVER,
					ALLOW_LOADER,	    ALLOW_CHILDREN,
					ALLOW(socketpair),  ALLOW(recvmsg),
					ALLOW(sendmsg),	    ALLOW(shmat),
					ALLOW(shmdt),	    ALLOW(mremap),
					ALLOW(munlock),	    ALLOW(sched_yield),
					ALLOW(sigaltstack), ALLOW(clock_gettime),
					ALLOW(getcpu),	    OTHERWISE(SECCOMP_RET_ERRNO | EPERM) };

	filter_all_threads(filter, COUNT(filter));
}

static inline void allow_own_calls(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ALLOW_SERVER,
					OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	filter_all_threads(filter, COUNT(filter));
}

static inline void fill_descriptors(void)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 }) == 0);
	while (dup(STDERR_FILENO) >= 0)
		continue;
	CHECK(errno == EMFILE);
}

static inline void lock_memory(void)
{
	/* An arena that came later would be locked too, and be taken for memory of skidless. */
	CHECK(mallopt(M_ARENA_MAX, 1));
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		skip("the limit of locked memory is too low");
}

static inline void confine(void)
{
	const char *words = getenv("CONFINE") ?: "";

	if (strstr(words, "locked"))
		lock_memory();
	if (strstr(words, "full"))
		fill_descriptors();
	if (strstr(words, "docker"))
		allow_ordinary_calls();
	if (strstr(words, "tight"))
		allow_own_calls();
}

#endif
