/* After an exec, the filter leaves no way to map memory that is shared. */
#include "activities.h"
#include "filter.h"

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		LOAD_NUMBER,
		ON_CALL(SYS_shmat, SECCOMP_RET_KILL_PROCESS),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
		LOAD_FIELD(args[3]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_SHARED, 0, 1),
		OTHERWISE(SECCOMP_RET_KILL_PROCESS),
		OTHERWISE(SECCOMP_RET_ALLOW),
	};

	print_work();
	if (argc > 1)
		return 0;
	install_filter(filter, COUNT(filter));
	run_again(argv[0]);
}
