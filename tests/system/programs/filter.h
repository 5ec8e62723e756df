/* Writing and installing a seccomp filter. */
#ifndef SKIDLESS_TESTS_FILTER_H
#define SKIDLESS_TESTS_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "check.h"

#define LOAD_NUMBER		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define OTHERWISE(action)	BPF_STMT(BPF_RET | BPF_K, action)
#define ON_CALL(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), OTHERWISE(action)
#define ALLOW(name)		ON_CALL(SYS_##name, SECCOMP_RET_ALLOW)
#define LOAD_FIELD(name)	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, name))

/* What glibc needs to start a program and to load a library. */
#define ALLOW_LOADER                                                                       \
	ALLOW(execve), ALLOW(brk), ALLOW(arch_prctl), ALLOW(access), ALLOW(openat),        \
		ALLOW(newfstatat), ALLOW(fstat), ALLOW(read), ALLOW(pread64), ALLOW(mmap), \
		ALLOW(mprotect), ALLOW(munmap), ALLOW(close), ALLOW(set_tid_address),      \
		ALLOW(set_robust_list), ALLOW(rseq), ALLOW(prlimit64), ALLOW(getrandom),   \
		ALLOW(readlink), ALLOW(getcwd), ALLOW(write), ALLOW(lseek), ALLOW(exit_group)
#define ALLOW_CHILDREN ALLOW(clone), ALLOW(wait4)
#define ALLOW_THREADS                                                                            \
	ALLOW(clone3), ALLOW(futex), ALLOW(madvise), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), \
		ALLOW(exit)

/* Returns what seccomp() does. */
static inline long try_filter(struct sock_filter *filter, int length, unsigned flags)
{
	struct sock_fprog program = { .len = length, .filter = filter };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (prctl(PR_GET_SECCOMP) < 0)
		skip("the kernel has no seccomp filters");
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static inline void install_filter(struct sock_filter *filter, int length)
{
	struct sock_fprog program = { .len = length, .filter = filter };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
		skip("the kernel has no seccomp filters");
}

#endif
