/* Moves rip-relative operands, and turns an indirect branch's operand into a load. */
#include <string.h>

#include "engine/translate/builder.h"

/* Whether the next instruction that is written can reach @address relative to rip. */
static bool is_within_reach(const struct emitter *e, uint64_t address)
{
	int64_t distance = (int64_t)(address - (e->cache->base + emitter_at(e)));

	return distance >= INT32_MIN + MAX_INSN_LENGTH && distance <= INT32_MAX;
}

static uint32_t emit_through_base(struct builder *b, const struct insn *insn)
{
	struct emitter *e = &b->e;
	uint32_t end;

	/* Even an output is saved, as the load may fault. */
	emit_save(e, insn->base);
	emit_constant(e, insn->base, builder_target(b));
	emit_relocated(e, insn, builder_source(b), AT(insn->base, 0));
	end = emitter_at(e);
	if (insn->far_form == FAR_BORROW)
		emit_restore(e, insn->base);
	e->state.saved &= ~(1U << insn->base);
	return end;
}

uint32_t emit_ordinary(struct builder *b)
{
	struct emitter *e = &b->e;
	const struct insn *insn = builder_insn(b);
	uint64_t address = builder_target(b);

	if (e->cache->isa && (insn->is_cpuid || insn->is_xgetbv)) {
		emit_isa_query(b);
	} else if (insn->far_form == FAR_NONE) {
		emit_copied(e, builder_source(b), insn->length);
	} else if (is_within_reach(e, address)) {
		emit_relocated(e, insn, builder_source(b), IN_CACHE(address - e->cache->base));
	} else if (insn->far_form == FAR_CONSTANT) {
		emit_constant(e, insn->base, address);
		e->state.insn++;
	} else if (address <= INT32_MAX && !insn->index_extension &&
		   insn->length < MAX_INSN_LENGTH) {
		/* The program is linked at a low address. */
		emit_relocated(e, insn, builder_source(b), AT(NO_REG, address));
	} else {
		return emit_through_base(b, insn);
	}
	return emitter_at(e);
}

void emit_target_load(struct builder *b)
{
	struct emitter *e = &b->e;
	const struct insn *insn = builder_insn(b);
	uint64_t address = builder_target(b);
	struct opnd from = IN_CACHE(address - e->cache->base);

	if (insn->is_absolute) {
		memcpy(&address, builder_source(b) + insn->length - sizeof(address),
		       sizeof(address));
		emit_constant(e, R11, address);
		return;
	}
	if (insn->far_form == FAR_NONE) {
		emit_load_operand(e, R11, insn, builder_source(b));
		return;
	}
	if (!is_within_reach(e, address)) {
		emit_constant(e, R11, address);
		from = AT(R11, 0);
	}
	from.uses_fs = insn->uses_fs;
	emit_load(e, R11, from);
}
