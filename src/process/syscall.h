/* A system call, the program's or one of ours. */
#ifndef SKIDLESS_PROCESS_SYSCALL_H
#define SKIDLESS_PROCESS_SYSCALL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

struct syscall {
	uint32_t number;
	uint64_t args[6];
	long result;
	uint64_t ip;	  /* after its instruction */
	const char *name; /* of one of ours */
};

#define SYSCALL(call_name, ...) \
	((struct syscall){ .number = SYS_##call_name, .args = { __VA_ARGS__ }, .name = #call_name })

static inline bool syscall_failed(long result)
{
	return result < 0 && result >= -4095;
}

#endif
