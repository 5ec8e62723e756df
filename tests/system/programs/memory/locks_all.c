/* mlockall() succeeds within a small RLIMIT_MEMLOCK, and locks only the program's own memory. */
#include <linux/capability.h>
#include <sys/resource.h>

#include "activities.h"

#define LIMIT (6 << 20)

static int flags;

static long kib_in_status(const char *field)
{
	char text[4096] = "";
	FILE *file = fopen("/proc/self/status", "re");

	CHECK(file && fread(text, 1, sizeof(text) - 1, file) > 0 && strstr(text, field));
	fclose(file);
	return strtol(strstr(text, field) + strlen(field), NULL, 10);
}

static void lock(void)
{
	CHECK(mlockall(flags) == 0);
	run_threads_and_child();
	run_generated_code();
	CHECK(kib_in_status("VmLck:") > 0 && kib_in_status("VmRSS:") < 100 << 10);
	CHECK(mmap(NULL, LIMIT, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED
		      ? flags & MCL_FUTURE
		      : !(flags & MCL_FUTURE));
	CHECK(munlockall() == 0 && kib_in_status("VmLck:") == 0);
	run_threads();
}

int main(void)
{
	const int choices[] = { MCL_CURRENT, MCL_FUTURE, MCL_CURRENT | MCL_FUTURE,
				MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT };
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = { 0 };

	/* CAP_IPC_LOCK would lift the limit. */
	CHECK(syscall(SYS_capset, &header, none) == 0);
	if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ LIMIT, LIMIT }) != 0)
		skip("the limit on locked memory is too low");
	for (int i = 0; i < COUNT(choices); i++) {
		flags = choices[i];
		CHECK(join_child(start_child(lock)) == 0);
	}
	return 0;
}
