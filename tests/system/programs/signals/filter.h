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

static inline void install_filter(struct sock_filter *filter, int length)
{
	struct sock_fprog program = { .len = length, .filter = filter };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
		skip("the kernel has no seccomp filters");
}

#endif
