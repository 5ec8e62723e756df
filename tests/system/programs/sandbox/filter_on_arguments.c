/* As in a browser, futexes must be private and only some advice may be given. */
#include <linux/futex.h>

#include "activities.h"
#include "filter.h"

/* Allows a call if an argument passes a test, and kills if it fails. */
#define ALLOW_IF(name, argument, test, value)                                                  \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 4), LOAD_FIELD(args[argument]),     \
		BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), OTHERWISE(SECCOMP_RET_ALLOW), \
		OTHERWISE(SECCOMP_RET_KILL_PROCESS)

static void generate_and_print(void)
{
	run_generated_code();
	print_work();
}

int main(void)
{
	struct sock_filter filter[] = {
		LOAD_NUMBER,
		ALLOW_IF(futex, 1, BPF_JSET, FUTEX_PRIVATE_FLAG),
		ALLOW_IF(madvise, 2, BPF_JEQ, MADV_DONTNEED),
		ALLOW_IF(mmap, 3, BPF_JSET, MAP_PRIVATE),
		ON_CALL(SYS_shmat, SECCOMP_RET_TRAP),
		OTHERWISE(SECCOMP_RET_ALLOW),
	};

	install_filter(filter, COUNT(filter));
	run_library();
	return join_child(start_child(generate_and_print));
}
