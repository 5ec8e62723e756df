/* Edits the auxiliary vector, which follows the arguments and the environment. */
#include "engine/threads/auxv.h"

#include <elf.h>

#include "process/abi.h"

#define WORD sizeof(uint64_t)

/* 0, which ends every list here, if the thread has been killed. */
static uint64_t word_at(const struct tracee *tracee, uint64_t address)
{
	uint64_t word;

	return tracee_read(tracee, address, &word, sizeof(word)) ? word : 0;
}

static uint64_t find_vector(const struct tracee *tracee)
{
	uint64_t nr_arguments = word_at(tracee, tracee->regs.rsp);
	uint64_t address = tracee->regs.rsp + (1 + nr_arguments + 1) * WORD;

	while (word_at(tracee, address))
		address += WORD;
	return address + WORD;
}

/* AT_PLATFORM is the same on all hosts. AT_MINSIGSTKSZ must stay: signal frames are the host's. */
void auxv_show_isa(const struct tracee *tracee, const struct isa *isa)
{
	uint64_t type;

	if (tracee->regs.cs != USER_CS)
		return;
	for (uint64_t entry = find_vector(tracee); (type = word_at(tracee, entry));
	     entry += sizeof(Elf64_auxv_t))
		if (type == AT_HWCAP || type == AT_HWCAP2)
			ptrace(PTRACE_POKEDATA, tracee->tid, entry + WORD,
			       type == AT_HWCAP ? (long)isa_hwcap(isa) : 0L);
}
