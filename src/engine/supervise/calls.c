/* The system calls that concern us: those that change code, and those that we would disturb. */
#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/membarrier.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/process/procfs.h"
#include "engine/supervise/supervisor.h"

#ifndef ARCH_SHSTK_ENABLE /* since Linux 6.6 */
#define ARCH_SHSTK_ENABLE 0x5001
#endif

/* The whole process goes, as threads that we do not see could change the code of those we do. */
static bool release(struct thread *thread, enum engine_miss miss)
{
	process_release(thread->supervisor, thread->task.pid, miss);
	thread->awaited = thread->task.pid;
	return false;
}

/* The process stays traced, so that the programs it starts are counted again. */
static bool evict(struct thread *thread)
{
	struct thread *other;

	if (thread->space->unmapped || thread->in_vfork)
		return true;
	thread->space->evicted = thread->evicts = true;
	FOR_EACH_THREAD(other, thread->supervisor)
		if (other->space == thread->space && other->in_cache)
			tracee_interrupt(&other->tracee);
	return false;
}

static bool allow_range(struct thread *thread, uint64_t start, uint64_t size)
{
	return !range_overlaps(start, size, ENGINE_MEMORY_START, ENGINE_MEMORY_END) ||
	       evict(thread);
}

static bool allow_limit(struct thread *thread, int resource, uint64_t address)
{
	struct rlimit limit;

	return resource != RLIMIT_AS ||
	       !space_read(thread->space, address, &limit, sizeof(limit)) ||
	       space_cache_size(limit.rlim_cur) >= thread->space->cache->segment.size ||
	       evict(thread);
}

static bool allow_exec(struct thread *thread, int folder, uint64_t address)
{
	pid_t tid = thread->task.tid;
	char name[PATH_MAX] = "";
	struct procfs_path path;

	/* The read is short if the name lies near the end of its mapping. */
	if (pread(thread->space->memory, name, sizeof(name) - 1, (off_t)address) <= 0)
		return true;
	if (name[0] == '/')
		path = procfs_path(tid, "root%s", name);
	else if (folder == AT_FDCWD)
		path = procfs_path(tid, "cwd/%s", name);
	else
		path = procfs_path(tid, "fd/%d%s%s", folder, name[0] ? "/" : "", name);
	return !file_is_privileged(path.text) || release(thread, ENGINE_MISS_PRIVILEGED);
}

static bool allow_ptrace(struct thread *thread, long request, pid_t tid)
{
	const struct thread *target = thread_find(thread->supervisor, tid);

	if (request == PTRACE_TRACEME)
		return release(thread, ENGINE_MISS_PTRACE);
	if ((request != PTRACE_ATTACH && request != PTRACE_SEIZE) || !target)
		return true;
	thread->awaited = target->task.pid;
	process_release(thread->supervisor, target->task.pid, ENGINE_MISS_PTRACE);
	return false;
}

static bool allow_prctl(struct thread *thread, int option, uint64_t value)
{
	if (option == PR_SET_SECCOMP || (option == PR_SET_SYSCALL_USER_DISPATCH && value))
		return release(thread, ENGINE_MISS_SECCOMP);
	return option != PR_SET_TSC || value != PR_TSC_SIGSEGV ||
	       release(thread, ENGINE_MISS_INSTRUCTION);
}

static bool allow_arch_prctl(struct thread *thread, int option)
{
	if (option == ARCH_SHSTK_ENABLE)
		return release(thread, ENGINE_MISS_INSTRUCTION);
	if (!thread->in_cache || (option != ARCH_SET_GS && option != ARCH_GET_GS))
		return true;
	thread->refused = ENGINE_MISS_GS;
	return false;
}

/* Libraries find out what the kernel can do by passing no filter. */
static bool installs_filter(const uint64_t *args)
{
	return (int)args[0] == SECCOMP_SET_MODE_STRICT
		       ? !(int)args[1] && !args[2]
		       : (int)args[0] == SECCOMP_SET_MODE_FILTER && args[2];
}

bool calls_allow(struct thread *thread, const struct call *call)
{
	const uint64_t *args = call->args;
	uint64_t flags = args[0];

	switch (call->number) {
	case SYS_mmap:
		return !(args[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE)) ||
		       allow_range(thread, args[0], args[1]);
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_munmap:
	case SYS_madvise:
		return allow_range(thread, args[0], args[1]);
	case SYS_mremap:
		return allow_range(thread, args[0], args[1]) &&
		       (!(args[3] & MREMAP_FIXED) || allow_range(thread, args[4], args[2]));
	case SYS_membarrier:
		if ((int)args[0] == MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)
			regions_serialise(thread);
		return true;
	case SYS_mlockall:
		return !(args[0] & MCL_CURRENT) || evict(thread);
	case SYS_setrlimit:
		return allow_limit(thread, (int)args[0], args[1]);
	case SYS_prlimit64:
		return (args[0] && (pid_t)args[0] != thread->task.pid) ||
		       allow_limit(thread, (int)args[1], args[2]);
	case SYS_clone3:
		if (!space_read(thread->space, args[0], &flags, sizeof(flags)))
			return true;
		/* fall through */
	case SYS_clone:
		return !(flags & CLONE_UNTRACED) || release(thread, ENGINE_MISS_PTRACE);
	case SYS_execve:
		return allow_exec(thread, AT_FDCWD, args[0]);
	case SYS_execveat:
		return allow_exec(thread, (int)args[0], args[1]);
	case SYS_ptrace:
		return allow_ptrace(thread, (long)args[0], (pid_t)args[1]);
	case SYS_seccomp:
		return !installs_filter(args) || release(thread, ENGINE_MISS_SECCOMP);
	case SYS_prctl:
		return allow_prctl(thread, (int)args[0], args[1]);
	case SYS_arch_prctl:
		return allow_arch_prctl(thread, (int)args[0]);
	default:
		return true;
	}
}

/* A call that fails may have done part of its work. Code that is still there is found again. */
void calls_finish(struct thread *thread, const struct call *call)
{
	const uint64_t *args = call->args;
	bool failed = call_failed(call->result);
	uint64_t start = failed ? args[0] : (uint64_t)call->result;

	data_maps_call(thread, call);
	switch (call->number) {
	case SYS_mmap:
		if (!failed || args[3] & MAP_FIXED)
			regions_retire(thread, start, args[1]);
		if (!failed && args[2] & PROT_EXEC)
			regions_scan(thread, start, args[1]);
		break;
	case SYS_mremap:
		regions_retire(thread, start, failed ? 0 : args[2]);
		/* fall through */
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_munmap:
		regions_retire(thread, args[0], args[1]);
		break;
	case SYS_prctl:
		if ((int)args[0] == PR_SET_NAME)
			thread_check_name(thread);
		break;
	default:
		break;
	}
}
