/* A filter kills for any call from outside libc, which includes the return from a handler. */
#include "activities.h"
#include "filter.h"

static volatile int handled;

static void note(int number, siginfo_t *info, void *context)
{
	handled = number == info->si_signo && context;
}

int main(void)
{
	/* Addresses within 4 GiB of the function are taken for libc's. */
	uint32_t high = (uintptr_t)dlsym(RTLD_NEXT, "getppid") >> 32;
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, instruction_pointer) + 4),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, high - 1, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, high + 1, 1, 0),
		OTHERWISE(SECCOMP_RET_ALLOW),
		OTHERWISE(SECCOMP_RET_KILL_PROCESS),
	};

	handle(SIGUSR1, note, 0);
	install_filter(filter, COUNT(filter));
	CHECK(raise(SIGUSR1) == 0 && handled);
	run_threads_and_child();
	run_library();
	run_generated_code();
	return 0;
}
