/* Facts of Linux on x86-64 that no header of its own gives. Freestanding. */
#ifndef SKIDLESS_PROCESS_ABI_H
#define SKIDLESS_PROCESS_ABI_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* In the order of their encodings. */
enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	NR_REGS
};

#define USER_CS	       0x33 /* 64-bit code */
#define USER_SS	       0x2b
#define SYSCALL_LENGTH 2

/* Where sigreturn finds the address to return to, from the stack pointer (struct ucontext). */
#define FRAME_RIP 168

#ifndef SYS_mseal /* since Linux 6.10 */
#define SYS_mseal 462
#endif

/* By default these kill a process, with no core dump. SIGKILL does so even if it is traced. */
#define FATAL_SIGNALS                                                                             \
	(~0ULL << (__SIGRTMIN - 1) | 1 << (SIGHUP - 1) | 1 << (SIGINT - 1) | 1 << (SIGUSR1 - 1) | \
	 1 << (SIGUSR2 - 1) | 1 << (SIGPIPE - 1) | 1 << (SIGALRM - 1) | 1 << (SIGTERM - 1) |      \
	 1 << (SIGSTKFLT - 1) | 1 << (SIGVTALRM - 1) | 1 << (SIGPROF - 1) | 1 << (SIGIO - 1) |    \
	 1 << (SIGPWR - 1))

static inline bool range_overlaps(uint64_t start, uint64_t size, uint64_t from, uint64_t to)
{
	return start < to && (start >= from || size > from - start);
}

#endif
