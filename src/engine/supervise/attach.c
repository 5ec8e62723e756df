/* What it takes to be attached to a program, which must go on whatever becomes of us. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "engine/supervise/remainder.h"
#include "engine/supervise/supervisor.h"
#include "process/procfs.h"

int attach_check_room(pid_t pid, struct error *error)
{
	enum leftovers leftovers = LEFTOVERS_NONE;
	struct maps maps;

	if (maps_read(&maps, pid)) {
		leftovers = install_leftovers(pid, &maps);
		maps_free(&maps);
	}
	if (leftovers == LEFTOVERS_OWNED)
		return error_set(error, "process %d is already traced by another skidless", pid);
	if (leftovers == LEFTOVERS_OCCUPIED)
		return error_set(
			error,
			"a thread of process %d is still in the code of a skidless that was killed; try again once it has woken",
			pid);
	return 0;
}

void attach_stop(struct thread *thread)
{
	/* PTRACE_SEIZE waits for an exec that is under way, which gives the thread another id. */
	if (!tracee_is_ours(thread->task.tid))
		thread_begin_program(thread);
	blocking_start_clock(thread, 0);
	thread->filter_is_stale = true;
	tracee_interrupt(&thread->tracee);
}

/* movabs $value, %register */
struct __attribute__((packed)) load {
	uint8_t opcode[2];
	uint64_t value;
};

/* Makes the rest of a call, and returns to the program as the whole call would have. */
struct __attribute__((packed, aligned(8))) trampoline {
	uint8_t call[11];
	uint32_t done;
	struct load loads[7];
	uint8_t leave[18];
};

static struct trampoline make_trampoline(const struct user_regs_struct *regs)
{
	return (struct trampoline){
		/* syscall; test %rax, %rax; jns 1f; xor %eax, %eax; 1: add $done, %rax */
		.call = { 0x0f, 0x05, 0x48, 0x85, 0xc0, 0x79, 0x02, 0x31, 0xc0, 0x48, 0x05 },
		.done = regs->rax,
		.loads = { { { 0x48, 0xbf }, regs->rdi },
			   { { 0x48, 0xbe }, regs->rsi },
			   { { 0x48, 0xba }, regs->rdx },
			   { { 0x49, 0xba }, regs->r10 },
			   { { 0x49, 0xb8 }, regs->r8 },
			   { { 0x49, 0xb9 }, regs->r9 },
			   { { 0x48, 0xb9 }, regs->rip } }, /* into rcx, as syscall does */
		/* lea -128(%rsp), %rsp; push %r11; popf; lea 128(%rsp), %rsp; jmp *%rcx */
		.leave = { 0x48, 0x8d, 0x64, 0x24, 0x80, 0x41, 0x53, 0x9d, 0x48, 0x8d, 0xa4, 0x24,
			   0x80, 0, 0, 0, 0xff, 0xe1 },
	};
}

/* Returns its address, or 0. The page stays for good, which does less harm than a short write. */
static uint64_t place_trampoline(struct tracee *tracee)
{
	const union {
		struct trampoline code;
		long memrefs[sizeof(struct trampoline) / sizeof(long)];
	} image = { make_trampoline(&tracee->regs) };
	long page = tracee_inject(tracee, tracee->regs.rip - SYSCALL_LENGTH,
				  SYSCALL(mmap, 0, PAGE_SIZE, PROT_READ | PROT_EXEC,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1));

	if (syscall_failed(page))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(image.memrefs); i++)
		if (ptrace(PTRACE_POKEDATA, tracee->tid, page + i * sizeof(long), image.memrefs[i]))
			return 0;
	return page;
}

void guest_leave_transfer(struct thread *thread)
{
	struct tracee *tracee = &thread->tracee;
	const struct syscall call = syscall_from_registers(&tracee->regs);
	struct remainder rest;
	uint64_t site;

	if (!thread->supervisor->gives_up || !thread->blocking.done ||
	    tracee->regs.rip != thread->blocking.cut.rip || !remainder_find(thread, &call, &rest) ||
	    rest.is_wait || rest.is_polled || rest.counter)
		return;
	site = place_trampoline(tracee);
	if (site && tracee_may_syscall(tracee, site, rest.call))
		syscall_to_registers(&rest.call, site, &tracee->regs);
}

/* Returns whether there may be more. A thread that we trace already starts only traced ones. */
static bool seize_threads(struct supervisor *supervisor, pid_t pid, struct pids *tids)
{
	bool found = false;

	procfs_list_threads(pid, tids);
	for (size_t i = 0; i < tids->count; i++) {
		pid_t tid = tids->items[i];
		struct procfs_stat stat = procfs_stat(tid);
		int failure = procfs_is_alive(stat) && !procfs_is_worker(stat)
				      ? tracee_seize(tid, TRACE_TREE)
				      : -ESRCH;
		struct thread *replaced;

		if (failure == -EINTR) {
			stops_collect(supervisor);
			return true;
		}
		if (failure)
			continue;
		replaced = thread_find(supervisor, tid);
		if (replaced)
			thread_end(replaced);
		attach_stop(
			thread_meet(supervisor, pid, tid, thread_find_known(supervisor, pid, 0)));
		found = true;
	}
	return found;
}

void attach_process(struct supervisor *supervisor, pid_t pid)
{
	struct pids tids = { 0 };

	for (int i = 0; i < PROCFS_LOOKS && LIST_EMPTY(&supervisor->threads); i++)
		while (seize_threads(supervisor, pid, &tids))
			continue;
	free(tids.items);
}
