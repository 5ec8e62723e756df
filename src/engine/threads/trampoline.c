/* Places a copy of trampoline_code.S in the program. */
#include "engine/threads/trampoline.h"

#include <string.h>
#include <sys/mman.h>

#include "engine/threads/remainder.h"

#define TRAMPOLINE_CODE_SIZE 96

extern const uint8_t trampoline_code[TRAMPOLINE_CODE_SIZE];

/* As trampoline_code.S expects it. */
union trampoline {
	struct {
		uint8_t code[TRAMPOLINE_CODE_SIZE];
		uint64_t done, rdi, rsi, rdx, r10, r8, r9, rip;
	};
	long words[TRAMPOLINE_CODE_SIZE / sizeof(long) + 8];
};

/* Returns its address, or 0. The page stays for good, which does less harm than a short write. */
static uint64_t place_trampoline(struct tracee *tracee)
{
	const struct user_regs_struct *regs = &tracee->regs;
	union trampoline image = { { { 0 },
				     regs->rax,
				     regs->rdi,
				     regs->rsi,
				     regs->rdx,
				     regs->r10,
				     regs->r8,
				     regs->r9,
				     regs->rip } };
	long page = tracee_inject(tracee, tracee->regs.rip - SYSCALL_LENGTH,
				  SYSCALL(mmap, 0, PAGE_SIZE, PROT_READ | PROT_EXEC,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1));

	if (syscall_failed(page))
		return 0;
	memcpy(image.code, trampoline_code, sizeof(image.code));
	for (size_t i = 0; i < ARRAY_SIZE(image.words); i++)
		if (ptrace(PTRACE_POKEDATA, tracee->tid, page + i * sizeof(long), image.words[i]))
			return 0;
	return page;
}

void trampoline_finish_transfer(struct thread *thread)
{
	struct tracee *tracee = &thread->tracee;
	const struct syscall call = syscall_from_registers(&tracee->regs);
	struct remainder rest;
	uint64_t site;

	if (!thread->run->gives_up || !thread->blocking.done ||
	    tracee->regs.rip != thread->blocking.cut.rip || !remainder_find(thread, &call, &rest) ||
	    rest.is_wait || rest.is_polled || rest.counter)
		return;
	site = place_trampoline(tracee);
	if (site && tracee_may_syscall(tracee, site, rest.call))
		syscall_to_registers(&rest.call, site, &tracee->regs);
}
