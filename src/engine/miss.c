/* Why code ran natively, in the user's words. */
#include "engine/engine.h"

const char *engine_miss_text(enum engine_miss miss)
{
	static const char *const texts[ENGINE_NR_MISSES] = {
		[ENGINE_MISS_INSTRUCTION] =
			"code after an instruction or a CPU mode that the translator cannot follow",
		[ENGINE_MISS_GS] = "code that uses the gs segment",
		[ENGINE_MISS_32_BIT] = "32-bit code",
		[ENGINE_MISS_SECCOMP] =
			"a process after it began to filter its system calls (seccomp)",
		[ENGINE_MISS_PTRACE] =
			"a process that another tracer wanted (a debugger, LeakSanitizer)",
		[ENGINE_MISS_PRIVILEGED] = "a set-user-ID or otherwise privileged program",
		[ENGINE_MISS_NO_ROOM] = "a process with no room for the code cache",
		[ENGINE_MISS_NO_ACCESS] = "a process whose memory we may not read or share",
		[ENGINE_MISS_OUTLIVED] = "a process that outlived the program",
	};

	return texts[miss];
}
