/*
 * cpuid and xgetbv, for a program that is shown a fixed processor. The real instruction runs first,
 * so that it serialises and faults as ever. Its outputs stay saved until all are replaced, so a
 * signal in between finds the program still before the instruction.
 */
#include "engine/translate/draft.h"

#define MOV 0x8b
#define AND 0x23
#define CMP 0x3b

static struct emitted_operand in_row(size_t offset)
{
	return (struct emitted_operand){ RBX, NO_REG, .displacement = (int32_t)offset };
}

/* Leaves in rbx the row for the saved eax and ecx. Uses rcx and rdx, and sets the flags. */
static void emit_search(struct emitter *e)
{
	uint32_t next_row;

	emit_load(e, RCX, CONTEXT(registers[RCX]));
	emit_load(e, RDX, CONTEXT(registers[RAX]));
	EMIT(e, 0x48, 0xc1, 0xe1, 32); /* shl rcx, 32 */
	EMIT(e, 0x89, 0xd2);	       /* mov edx, edx */
	EMIT(e, 0x48, 0x09, 0xd1);     /* or rcx, rdx */
	emit_constant(e, RBX, e->cache->base + e->cache->isa_table - sizeof(struct isa_row));

	next_row = emitter_at(e);
	emit_add_keeping_flags(e, RBX, sizeof(struct isa_row));
	EMIT(e, 0x48, 0x89, 0xca); /* mov rdx, rcx */
	emit_memory(e, SIZE_64, AND, RDX, in_row(offsetof(struct isa_row, mask)));
	emit_memory(e, SIZE_64, CMP, RDX, in_row(offsetof(struct isa_row, key)));
	emit_branch(e, CONDITION_NOT_ZERO, next_row);
}

static void emit_cpuid(struct emitter *e)
{
	emit_save(e, RBX);
	emit_save(e, RCX);
	EMIT(e, 0x0f, 0xa2);
	emit_restore(e, RAX);
	emit_save_flags(e);
	emit_search(e);
	emit_restore_flags(e);
	e->state.saved |= 1U << RAX;
	emit_memory(e, SIZE_32, MOV, RAX, in_row(offsetof(struct isa_row, answer[ISA_EAX])));
	emit_memory(e, SIZE_32, MOV, RCX, in_row(offsetof(struct isa_row, answer[ISA_ECX])));
	emit_memory(e, SIZE_32, MOV, RDX, in_row(offsetof(struct isa_row, answer[ISA_EDX])));
	emit_memory(e, SIZE_32, MOV, RBX, in_row(offsetof(struct isa_row, answer[ISA_EBX])));
	e->state.saved &= ~(1U << RBX | 1U << RCX);
}

/* With ecx = 1 it asks which components are in use, and "all" is an answer that a CPU may give. */
static void emit_xgetbv(struct emitter *e)
{
	EMIT(e, 0x0f, 0x01, 0xd0);
	emit_constant(e, RAX, e->cache->isa->xcr0);
	emit_constant(e, RDX, 0);
}

void emit_identity(struct draft *draft)
{
	struct emitter *e = &draft->e;

	emit_save(e, RAX);
	emit_save(e, RDX);
	if (draft->insns[e->state.insn].is_cpuid)
		emit_cpuid(e);
	else
		emit_xgetbv(e);
	e->state.saved &= ~(1U << RAX | 1U << RDX);
	e->state.insn++;
}
