/* Filters that would kill for any call are refused, each for its own reason, and change nothing. */
#include "activities.h"
#include "filter.h"

int main(int argc, char **argv)
{
	struct sock_filter endless[] = { OTHERWISE(SECCOMP_RET_KILL_PROCESS), LOAD_NUMBER };
	struct sock_filter wild[] = { BPF_JUMP(BPF_JMP | BPF_JA, -1, 0, 0),
				      OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	if (argc > 1) {
		print_work();
		return 0;
	}
	CHECK(try_filter(endless, COUNT(endless), 0) == -1 && errno == EINVAL);
	CHECK(try_filter(wild, COUNT(wild), 0) == -1 && errno == EINVAL);
	CHECK(try_filter(endless, 0, 0) == -1 && errno == EINVAL);
	CHECK(try_filter(endless, 1, 1U << 30) == -1 && errno == EINVAL);
	CHECK(try_filter((void *)(map_edge() - 4), 1, 0) == -1 && errno == EFAULT);
	run_threads_and_child();
	run_again(argv[0]);
}
