/* Recovery of the native state, from a fragment's marks or from the gates' labels. */
#include "engine/translate/recover.h"

#include <asm/processor-flags.h>

#include "engine/translate/increment.h"
#include "engine/translate/marks.h"

#define LAHF_FLAGS (X86_EFLAGS_SF | X86_EFLAGS_ZF | X86_EFLAGS_AF | X86_EFLAGS_PF | X86_EFLAGS_CF)

static void restore_registers(struct user_regs_struct *regs, const struct context *context,
			      unsigned saved)
{
	unsigned long long *const by_number[NR_REGS] = {
		&regs->rax, &regs->rcx, &regs->rdx, &regs->rbx, &regs->rsp, &regs->rbp,
		&regs->rsi, &regs->rdi, &regs->r8,  &regs->r9,	&regs->r10, &regs->r11,
		&regs->r12, &regs->r13, &regs->r14, &regs->r15,
	};

	for (unsigned reg = 0; reg < NR_REGS; reg++)
		if (saved & 1U << reg)
			*by_number[reg] = context->registers[reg];
}

static void repair(enum repair what, struct user_regs_struct *regs, struct recovery *recovery)
{
	if (what == REPAIR_FLAGS_FROM_AX) {
		regs->eflags &= ~(unsigned long long)(LAHF_FLAGS | X86_EFLAGS_OF);
		regs->eflags |= (regs->rax >> 8 & LAHF_FLAGS) | (regs->rax & 1 ? X86_EFLAGS_OF : 0);
	} else if (what == REPAIR_TOP_FROM_RCX || what == REPAIR_TOP_FROM_R10) {
		recovery->address = regs->rsp;
		recovery->value = what == REPAIR_TOP_FROM_RCX ? regs->rcx : regs->r10;
	} else if (what == REPAIR_TOP_FROM_R11 || what == REPAIR_POPPED_FROM_R11) {
		recovery->address = what == REPAIR_TOP_FROM_R11 ? regs->rsp : regs->rsp - 8;
		recovery->value = regs->r11;
	}
}

static void apply(struct recovery_state state, const struct fragment *fragment,
		  const struct context *context, struct user_regs_struct *regs,
		  struct recovery *recovery)
{
	if (state.progress == PROGRESS_LOOKUP)
		regs->rip = regs->r11;
	else if (state.progress == PROGRESS_LEAVING)
		regs->rip = context_pc(context, REASON_STALE);
	else
		regs->rip = fragment->pc + fragment->insns[state.insn].offset;
	repair(state.repair, regs, recovery);
	restore_registers(regs, context, state.saved);
	if (state.repair == REPAIR_LOOP_COUNT)
		regs->rcx++;
	recovery->in_runtime = state.progress == PROGRESS_VERIFYING;
	if (state.progress >= PROGRESS_SETTLED)
		return;
	recovery->owed = increment_between(fragment->insns, state.counted,
					   (struct counted){ state.insn, false });
	recovery->overlogged = state.progress == PROGRESS_LOGGED;
	if (state.moved_calls)
		recovery->calls_owed =
			fragment->insns[state.insn].kinds & TRACE_BIT(TRACE_RETURN) ? 1 : -1;
	recovery->fragment = fragment;
	recovery->unlogged = recovery->overlogged ? 0 : state.insn;
}

static void recover_fragment(const struct code_cache *cache, const struct area *area, uint32_t code,
			     const struct context *context, struct user_regs_struct *regs,
			     struct recovery *recovery)
{
	struct mark mark = marks_find(area, code);
	const struct fragment *fragment = &cache->fragments.items[mark.fragment];
	struct recovery_state state = mark.state;

	if (state.progress == PROGRESS_COPIED) {
		uint32_t offset = fragment->insns[state.insn].offset + code - mark.code;

		while (fragment->insns[state.insn].offset < offset)
			state.insn++;
	}
	apply(state, fragment, context, regs, recovery);
}

/* All registers but rip are the program's, and the context says why it came to the runtime. */
static void recover_reason(unsigned reason, const struct context *context,
			   struct user_regs_struct *regs, struct recovery *recovery)
{
	regs->rip = context_pc(context, reason);
	if (reason == REASON_AFTER_SYSCALL) {
		regs->rcx = regs->rip;
		recovery->after_syscall = true;
	} else if (reason == REASON_BEFORE_SYSCALL) {
		regs->rip -= SYSCALL_LENGTH;
		recovery->owed.of[TRACE_INSTRUCTION] = -1;
		recovery->overlogged = recovery->before_syscall = true;
	}
}

static void recover_gate(const struct gates *gates, uint32_t code, const struct context *context,
			 struct user_regs_struct *regs, struct recovery *recovery)
{
	if (code >= gates->return_miss && code < gates->enter) {
		struct recovery_state state = {
			.saved = 1U << RCX | 1U << R11,
			.progress = PROGRESS_LOOKUP,
			.repair = code == gates->return_miss ? REPAIR_POPPED_FROM_R11 : REPAIR_NONE,
		};

		apply(state, NULL, context, regs, recovery);
	} else if (code >= gates->resume && code < gates->return_miss) {
		recover_reason(REASON_RESUME, context, regs, recovery);
	} else if (code >= gates->after_syscall && code < gates->resume) {
		recover_reason(REASON_AFTER_SYSCALL, context, regs, recovery);
	} else {
		if (code >= gates->registers_saved) {
			restore_registers(regs, context, ~0U);
			/* Any system call in progress is the runtime's own. */
			regs->orig_rax = -1;
			recovery->in_runtime = true;
		}
		if (code >= gates->flags_saved)
			regs->eflags = context->flags;
		recover_reason(context_reason(context), context, regs, recovery);
	}
}

bool recover(const struct code_cache *cache, const struct context *context,
	     struct user_regs_struct *regs, struct recovery *recovery)
{
	const struct area *area = cache->areas, *end = &cache->areas[AREA_INDEX];
	uint64_t code = regs->rip - cache->base;

	*recovery = (struct recovery){ 0 };
	while (area < end && (code < area->start || code >= area->next))
		area++;
	if (area < end)
		recover_fragment(cache, area, code, context, regs, recovery);
	else if (code < RUNTIME_SIZE)
		recover_gate(code_cache_gates(cache), code, context, regs, recovery);
	else
		return false;
	recovery->pc = regs->rip;
	return true;
}
