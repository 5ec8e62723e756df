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
			"a process whose seccomp filter forbids a call that we need",
		[ENGINE_MISS_HIDDEN_FILTER] =
			"a process with a seccomp filter that we may not read (that takes CAP_SYS_ADMIN)",
		[ENGINE_MISS_LISTENER] =
			"a process whose seccomp listener decides on a new filter or on our memory",
		[ENGINE_MISS_DISPATCH] = "a process that intercepts its own system calls",
		[ENGINE_MISS_SHADOW_STACK] = "a process with a shadow stack",
		[ENGINE_MISS_UNTRACED] =
			"a process that made a child with CLONE_UNTRACED, as LeakSanitizer does for another tracer",
		[ENGINE_MISS_NO_TSC] = "a thread that has turned off rdtsc, which times a window",
		[ENGINE_MISS_PTRACE] =
			"a process that another tracer wanted (a debugger, LeakSanitizer)",
		[ENGINE_MISS_PRIVILEGED] = "a set-user-ID or otherwise privileged program",
		[ENGINE_MISS_NO_ROOM] = "a process with no room for the code cache",
		[ENGINE_MISS_NO_ACCESS] = "a process whose memory we may not read",
		[ENGINE_MISS_NO_SHARING] = "a process with which no memory can be shared",
		[ENGINE_MISS_NO_DESCRIPTOR] =
			"a process in another IPC namespace with no descriptor to spare",
		[ENGINE_MISS_OUTLIVED] = "a process that outlived the program",
	};

	return texts[miss];
}
