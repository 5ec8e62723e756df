/* A system call, the program's or one of ours. */
#ifndef SKIDLESS_ENGINE_PROCESS_CALL_H
#define SKIDLESS_ENGINE_PROCESS_CALL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

struct call {
	uint32_t number;
	uint64_t args[6];
	long result;
	uint64_t ip;	  /* after its instruction */
	const char *name; /* of one of ours */
};

#define CALL(call_name, ...) \
	((struct call){ .number = SYS_##call_name, .args = { __VA_ARGS__ }, .name = #call_name })

static inline bool call_failed(long result)
{
	return result < 0 && result >= -4095;
}

#endif
