/*
 * The code that keeps a thread's ring of open calls, by the rules of an LBR in call-stack mode.
 *
 * Each call and return waits for the one before to store the ring's index, so as little as
 * possible stands between that load and that store.
 */
#include "engine/translate/builder.h"

static void move_next(struct emitter *e, enum reg reg, int slots)
{
	emit_add_keeping_flags(e, reg, slots);
	emit_op(e, OP_STORE, 4, reg, CONTEXT(calls.next));
	e->state.moved_calls = true;
}

static void store_site(struct emitter *e, enum reg slot, uint32_t site)
{
	emit_op_immediate(e, OP_STORE_IMM, 4, CONTEXT_ELEMENT(calls.sites, slot, 4), (int32_t)site);
}

void open_calls_push(struct builder *b, enum reg scratch)
{
	struct emitter *e = &b->e;
	const struct insn *insn = builder_insn(b);
	struct trace_call call = { builder_pc(b, e->state.insn), 0, TRACE_INDIRECT_CALL };

	/* A direct call to the next instruction only reads rip, and has no return. */
	if (!e->cache->options->keeps_calls || (insn->flow == FLOW_CALL && !insn->displacement))
		return;
	emit_op(e, OP_MOVZX_8, 4, scratch, CONTEXT(calls.next));
	if (insn->flow == FLOW_CALL) {
		call.to = call.from + insn->length + insn->displacement;
		call.kind = TRACE_CALL;
	} else {
		emit_store(e, CONTEXT_ELEMENT(calls.targets, scratch, 8), R11);
	}
	store_site(e, scratch, e->cache->call_sites.count);
	VECTOR_PUSH(&e->cache->call_sites, call);
	move_next(e, scratch, 1);
}

void open_calls_pop(struct builder *b, enum reg scratch)
{
	struct emitter *e = &b->e;

	if (!e->cache->options->keeps_calls)
		return;
	emit_op(e, OP_MOVZX_8, 4, scratch, CONTEXT(calls.next));
	move_next(e, scratch, -1);
	emit_add_keeping_flags(e, scratch, -TRACE_MAX_CALLS);
	emit_op(e, OP_MOVZX_8, 4, scratch, REGISTER(scratch));
	store_site(e, scratch, 0);
}
