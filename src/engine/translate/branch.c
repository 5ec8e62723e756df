/*
 * How control passes between fragments.
 *
 * Calls and returns stay real calls and returns, so that the CPU predicts them. The cache address
 * that a call pushes is at once replaced by the native one. A return looks its target up, and
 * finds the code right after the call, which is where the CPU expects to go.
 *
 * We borrow r10, r11 and rcx, which are seldom live at a call or a return, so that the round trip
 * through memory delays nothing.
 */
#include "engine/translate/builder.h"

/* A longer loop takes more time than its counter needs to come back from memory. */
#define MAX_COPIED_LOOP 32

static void emit_check(struct builder *b)
{
	struct emitter *e = &b->e;
	const struct gates *gates = code_cache_gates(e->cache);
	uint32_t *check = &e->cache->fragments.items[e->fragment].check;

	if (b->pc <= INT32_MAX) {
		emit_op(e, OP_LEA, 8, RCX, AT(R11, -b->pc));
	} else {
		emit_constant(e, RCX, -b->pc);
		emit_op(e, OP_LEA, 8, RCX, INDEXED(RCX, R11, 1, 0));
	}
	*check = emit_short_branch(e, OP_JRCXZ); /* a compare would set the flags */
	emit_branch(e, CONDITION_ALWAYS,
		    b->entry == ENTRY_RETURN ? gates->return_mismatch : gates->jump_miss);
	emit_label(e, *check);
	emit_restore(e, RCX);
	emit_restore(e, R11);
}

static void emit_call_entry(struct emitter *e)
{
	e->state = (struct recovery_state){ .saved = 1U << R10,
					    .progress = PROGRESS_SETTLED,
					    .repair = REPAIR_TOP_FROM_R10 };
	emit_store(e, AT(RSP, 0), R10);
	emit_restore(e, R10);
	e->state.repair = REPAIR_NONE;
}

static void enter_lookup(struct emitter *e, enum repair repair)
{
	e->state = (struct recovery_state){ .saved = 1U << RCX | 1U << R11,
					    .progress = PROGRESS_LOOKUP,
					    .repair = repair };
}

void emit_entry(struct builder *b)
{
	struct emitter *e = &b->e;

	if (b->entry == ENTRY_CALL) {
		emit_call_entry(e);
	} else if (b->entry == ENTRY_JUMP) {
		enter_lookup(e, REPAIR_NONE);
		emit_check(b);
	} else if (b->entry == ENTRY_RETURN) {
		enter_lookup(e, REPAIR_POPPED_FROM_R11);
		emit_store(e, AT(RSP, -8), R11);
		emit_check(b);
	}
	e->state = (struct recovery_state){ 0 };
}

/* Returns the slot for the target in r11. Uses rcx, and keeps the flags. */
static struct opnd emit_slot(struct emitter *e, unsigned variant)
{
	emit_constant(e, RCX, table_address(e->cache->base, variant) / 8);
	emit_op(e, OP_LOAD, 2, RCX, REGISTER(R11));
	return INDEXED(NO_REG, RCX, 8, 0);
}

static void emit_table_jump(struct emitter *e, unsigned variant_bit)
{
	enter_lookup(e, REPAIR_NONE);
	emit_indirect_jump(e, emit_slot(e, ENTRY_JUMP | variant_bit));
}

static void open_stub(struct emitter *e, struct code_cache *cache, uint64_t pc, enum entry entry)
{
	static const struct trace_insn no_insns = { 0 };

	emitter_open(e, cache, AREA_SIDE, cache->fragments.count);
	VECTOR_PUSH(&cache->fragments,
		    (struct fragment){ .pc = pc, .insns = &no_insns, .stub = emitter_at(e) });
	if (entry == ENTRY_CALL)
		emit_call_entry(e);
	e->state.progress = PROGRESS_SETTLED;
}

uint32_t branch_bridge(const struct builder *b, uint64_t pc, enum entry entry)
{
	struct emitter e;

	open_stub(&e, b->e.cache, pc, entry);
	emit_save(&e, R11);
	emit_save(&e, RCX);
	emit_constant(&e, R11, pc);
	emit_table_jump(&e, b->variant_bit);
	return e.start;
}

/* Where a direct branch can go now. @stub is set if that is to be patched. */
static uint32_t destination(struct builder *b, uint64_t pc, enum entry entry, uint32_t *stub)
{
	struct code_cache *cache = b->e.cache;
	struct index_slot *slot;
	uint32_t code;

	*stub = 0;
	/* Another process may have something else there. */
	if (!module_holds(b->module, pc))
		return branch_bridge(b, pc, entry);
	code = index_find(cache->memory, index_key(b->module->bias, pc, entry | b->variant_bit));
	if (code)
		return code;
	slot = code_cache_slot(cache, b->module, pc, entry | b->variant_bit);
	if (!slot->value.fragment) {
		struct emitter e;

		open_stub(&e, cache, pc, entry);
		emit_enter_runtime(&e, pc, REASON_LINK + (entry | b->variant_bit));
		slot->value.fragment = e.fragment;
	}
	*stub = slot->value.fragment;
	return cache->fragments.items[*stub].stub;
}

static void emit_link(struct emitter *e, enum condition condition, uint32_t code, uint32_t stub)
{
	struct code_cache *cache = e->cache;
	struct fragment *waited_for = &cache->fragments.items[stub];

	if (!stub) {
		emit_branch(e, condition, code);
		return;
	}
	VECTOR_PUSH(&cache->links,
		    (struct link){ emit_patchable_branch(e, condition, code), waited_for->links });
	waited_for->links = cache->links.count - 1;
}

/* A short loop goes round several copies of itself, each with counters of its own. */
static enum entry target_entry(const struct builder *b)
{
	if (builder_target(b) != b->pc || b->e.state.insn >= MAX_COPIED_LOOP || b->variant_bit ||
	    b->module->mutable_code)
		return ENTRY_PLAIN;
	if (b->entry < ENTRY_COPY)
		return ENTRY_COPY;
	return b->entry + 1 < ENTRY_COPY + NR_LOOP_COPIES ? b->entry + 1 : ENTRY_PLAIN;
}

static void record_taken(struct builder *b, struct emitter *e)
{
	emit_path_record(b, e, e->state.insn + 1, true);
}

static void emit_direct(struct builder *b, enum condition condition)
{
	uint32_t stub;
	uint32_t code = destination(b, builder_target(b), target_entry(b), &stub);
	struct emitter *e = &b->e;
	struct emitter side;

	if (builder_traces(b) && builder_insn(b)->flow != FLOW_JUMP) {
		emitter_open_side(&side, e);
		emit_branch(e, condition, emitter_at(&side));
		e = &side;
		condition = CONDITION_ALWAYS;
	}
	record_taken(b, e);
	emit_link(e, condition, code, stub);
}

/* These reach only 127 bytes, so they hop to a near jump. */
static void emit_short_only(struct builder *b, const struct insn *insn)
{
	struct emitter *e = &b->e;
	uint32_t taken = emit_short_copy(e, insn, builder_source(b)), not_taken;

	e->state.repair = insn->flow == FLOW_LOOP ? REPAIR_LOOP_COUNT : REPAIR_NONE;
	not_taken = emit_short_branch(e, OP_JMP);
	emit_label(e, taken);
	emit_direct(b, CONDITION_ALWAYS);
	emit_label(e, not_taken);
	e->state.repair = REPAIR_NONE;
}

static void emit_lookup_start(struct builder *b, const struct insn *insn)
{
	struct emitter *e = &b->e;

	emit_save(e, R11);
	if (insn->flow == FLOW_RETURN)
		emit_load(e, R11, AT(RSP, 0));
	else
		emit_target_load(b);
	emit_save(e, RCX);
}

static void emit_indirect(struct builder *b, const struct insn *insn)
{
	struct emitter *e = &b->e;

	memtrace_commit(b, e);
	memtrace_release(b, e);
	emit_lookup_start(b, insn);
	count_in_lookup(b);
	record_taken(b, e);
	if (insn->flow == FLOW_RETURN)
		open_calls_pop(b, RCX);
	if (insn->flow == FLOW_RETURN && !insn->displacement) {
		emit_load(e, RCX, emit_slot(e, ENTRY_RETURN | b->variant_bit));
		emit_store(e, AT(RSP, 0), RCX);
		e->state.repair = REPAIR_TOP_FROM_R11;
		emit_bare(e, OP_RET);
		return;
	}
	if (insn->flow == FLOW_RETURN)
		emit_add_keeping_flags(e, RSP, 8 + (uint16_t)insn->displacement);
	emit_table_jump(e, b->variant_bit);
}

static void emit_direct_call(struct builder *b, uint64_t return_address)
{
	uint32_t stub;
	uint32_t code = destination(b, builder_target(b), ENTRY_CALL, &stub);

	emit_save(&b->e, R10);
	open_calls_push(b, R10);
	emit_constant(&b->e, R10, return_address);
	emit_link(&b->e, CONDITION_CALL, code, stub);
}

static void emit_indirect_call(struct builder *b, const struct insn *insn, uint64_t return_address)
{
	struct emitter *e = &b->e;
	struct emitter side;

	emit_lookup_start(b, insn);
	open_calls_push(b, RCX);
	emit_constant(e, RCX, return_address);
	emitter_open_side(&side, e);
	emit_branch(e, CONDITION_CALL, emitter_at(&side));

	enter_lookup(&side, REPAIR_TOP_FROM_RCX);
	emit_store(&side, AT(RSP, 0), RCX);
	emit_table_jump(&side, b->variant_bit);
}

/* Fragments overlap, but a return can lead to one place only. So they share each call. */
static bool emit_call(struct builder *b, const struct insn *insn)
{
	struct emitter *e = &b->e;
	uint64_t return_address = builder_pc(b, e->state.insn + 1);
	struct index_slot *site;

	record_taken(b, e);
	site = code_cache_slot(e->cache, b->module, builder_pc(b, e->state.insn),
			       ENTRY_CALL_SITE | b->variant_bit);
	if (site->value.code &&
	    (!b->module->mutable_code ||
	     verify_agrees(b, &e->cache->fragments.items[site->value.fragment]))) {
		emit_branch(e, CONDITION_ALWAYS, site->value.code);
		return false;
	}
	code_cache_publish(e->cache, site,
			   (union index_value){ .code = emitter_at(e), .fragment = e->fragment });
	if (insn->flow == FLOW_CALL)
		emit_direct_call(b, return_address);
	else
		emit_indirect_call(b, insn, return_address);
	return true;
}

/* One store retires it. The runtime then acts on the depth, even if a signal comes first. */
static void emit_marker(struct builder *b, const struct insn *insn)
{
	struct emitter *e = &b->e;

	emit_path_record(b, e, b->count, false);
	emit_save(e, R11);
	emit_load(e, R11, CONTEXT(marker_depth));
	emit_add_keeping_flags(e, R11, insn->marker);
	emit_store(e, CONTEXT(marker_depth), R11);
	e->state.insn++;
	e->state.progress = PROGRESS_SETTLED;
	emit_restore(e, R11);
	emit_enter_runtime(e, builder_pc(b, b->count), REASON_BUDGET);
}

bool emit_flow(struct builder *b)
{
	struct emitter *e = &b->e;
	const struct insn *insn = builder_insn(b);
	bool calls = false;

	/* The branch is not copied, yet it must fault on a CPU without APX. */
	if (insn->has_rex2)
		emit_bare(e, OP_APX_NOP);
	switch (insn->flow) {
	case FLOW_COND:
		emit_direct(b, insn->condition);
		break;
	case FLOW_JUMP:
		emit_direct(b, CONDITION_ALWAYS);
		break;
	case FLOW_JRCXZ:
	case FLOW_LOOP:
		emit_short_only(b, insn);
		break;
	case FLOW_CALL:
	case FLOW_INDIRECT_CALL:
		calls = emit_call(b, insn);
		break;
	case FLOW_SYSTEM_CALL:
		emit_path_record(b, e, b->count, false);
		emit_enter_runtime(e, builder_pc(b, b->count), REASON_BEFORE_SYSCALL);
		break;
	case FLOW_MARKER:
		emit_marker(b, insn);
		return false;
	default:
		emit_indirect(b, insn);
	}
	e->state.insn++;
	return calls;
}

void emit_fall_through(struct builder *b)
{
	uint32_t stub;
	uint32_t code = destination(b, builder_pc(b, b->count), ENTRY_PLAIN, &stub);

	emit_path_record(b, &b->e, b->count, false);
	emit_link(&b->e, CONDITION_ALWAYS, code, stub);
}
