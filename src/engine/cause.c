/* Why code ran natively, in the user's words. */
#include "engine/engine.h"

const char *fallback_cause_text(enum fallback_cause cause)
{
	static const char *const texts[NR_FALLBACK_CAUSES] = {
		[FALLBACK_INSTRUCTION] =
			"code after an instruction or a CPU mode that the translator cannot follow",
		[FALLBACK_GS] = "code that uses the gs segment",
		[FALLBACK_32_BIT] = "32-bit code",
		[FALLBACK_SECCOMP] = "a process whose seccomp filter forbids a call that we need",
		[FALLBACK_HIDDEN_FILTER] =
			"a process with a seccomp filter that we may not read (that takes CAP_SYS_ADMIN)",
		[FALLBACK_LISTENER] =
			"a process whose seccomp listener decides on a new filter or on our memory",
		[FALLBACK_DISPATCH] = "a process that intercepts its own system calls",
		[FALLBACK_SHADOW_STACK] = "a process with a shadow stack",
		[FALLBACK_UNTRACED] =
			"a process that made a child with CLONE_UNTRACED, as LeakSanitizer does for another tracer",
		[FALLBACK_NO_TSC] = "a thread that has turned off rdtsc, which times a window",
		[FALLBACK_PTRACE] =
			"a process that another tracer wanted (a debugger, LeakSanitizer)",
		[FALLBACK_PRIVILEGED] = "a set-user-ID or otherwise privileged program",
		[FALLBACK_NO_ROOM] = "a process with no room for the code cache",
		[FALLBACK_NO_ACCESS] = "a process whose memory we may not read",
		[FALLBACK_NO_SHARING] = "a process with which no memory can be shared",
		[FALLBACK_NO_DESCRIPTOR] =
			"a process in another IPC namespace with no descriptor to spare",
		[FALLBACK_OUTLIVED] = "a process that outlived the program",
	};

	return texts[cause];
}
