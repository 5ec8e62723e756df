/*
 * The code that keeps a thread's ring of open calls, by the rules of an LBR in call-stack mode.
 *
 * Each call and return waits for the one before to store the ring's index, so as little as
 * possible stands between that load and that store.
 */
#include "engine/translate/draft.h"

#define REX_R(reg)     (uint8_t)(0x40 | ((reg) >> 3) << 2)
#define REX_X(reg)     (uint8_t)(0x40 | ((reg) >> 3) << 1)
#define MODRM_SIB(reg) (uint8_t)(((reg)&7) << 3 | 4)
/* SIB and displacement of an element, of 1 << @scale bytes, in an array of the context. */
#define ELEMENT(field, index, scale) \
	(uint8_t)((scale) << 6 | ((index)&7) << 3 | 5), BYTES_32(CONTEXT(field))

static void load_next(struct emitter *e, enum reg reg)
{
	EMIT(e, 0x65, REX_R(reg), 0x0f, 0xb6, MODRM_SIB(reg), 0x25,
	     BYTES_32(CONTEXT(calls.next))); /* movzx */
}

static void move_next(struct emitter *e, enum reg reg, int slots)
{
	emit_add_keeping_flags(e, reg, slots);
	EMIT(e, 0x65, REX_R(reg), 0x89, MODRM_SIB(reg), 0x25, BYTES_32(CONTEXT(calls.next)));
	e->state.moved_calls = true;
}

static void store_site(struct emitter *e, enum reg slot, uint32_t site)
{
	EMIT(e, 0x65, REX_X(slot), 0xc7, MODRM_SIB(0), ELEMENT(calls.sites, slot, 2),
	     BYTES_32(site));
}

void open_calls_push(struct draft *draft, enum reg scratch)
{
	struct emitter *e = &draft->e;
	const struct insn *insn = &draft->insns[e->state.insn];
	struct trace_call call = { draft_pc(draft, e->state.insn), 0, TRACE_INDIRECT_CALL };

	/* A direct call to the next instruction only reads rip, and has no return. */
	if (!e->cache->keeps_calls || (insn->flow == FLOW_CALL && !insn->displacement))
		return;
	load_next(e, scratch);
	if (insn->flow == FLOW_CALL) {
		call.to = call.from + insn->length + insn->displacement;
		call.kind = TRACE_CALL;
	} else {
		EMIT(e, 0x65, REX_X(scratch) | REX_R(R11) | 8, 0x89, MODRM_SIB(R11),
		     ELEMENT(calls.targets, scratch, 3));
	}
	store_site(e, scratch, e->cache->call_sites.count);
	VECTOR_PUSH(&e->cache->call_sites, call);
	move_next(e, scratch, 1);
}

void open_calls_pop(struct draft *draft, enum reg scratch)
{
	struct emitter *e = &draft->e;

	if (!e->cache->keeps_calls)
		return;
	load_next(e, scratch);
	move_next(e, scratch, -1);
	emit_add_keeping_flags(e, scratch, -TRACE_MAX_CALLS);
	EMIT(e, REX_R(scratch) | scratch >> 3, 0x0f, 0xb6,
	     0xc0 | (scratch & 7) << 3 | (scratch & 7)); /* movzx, from its own low byte */
	store_site(e, scratch, 0);
}
