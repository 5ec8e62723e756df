/*
 * The code that counts and traces.
 *
 * A block is counted once, as if its conditional branch will be taken; the block that it falls
 * into takes that back. So a taken branch needs no code of its own, and a countdown of taken
 * branches needs one instruction for a whole fragment. To count everything, blocks with equal
 * events share a counter, which keeps the counters few enough to stay in the CPU's cache.
 */
#include <assert.h>

#include "base/hash.h"
#include "engine/translate/builder.h"
#include "engine/translate/increment.h"

#define IN_LOOKUP (MAX_FRAGMENT + 1)
#define NOWHERE	  (MAX_FRAGMENT + 2)

bool flags_are_dead(const struct builder *b, unsigned index)
{
	uint64_t pc = builder_pc(b, index);

	if (builder_is_step(b))
		return false; /* a sample records them */
	for (unsigned i = 0; i < FLAGS_LOOKAHEAD; i++, index++) {
		struct insn insn;

		if (index < b->count)
			insn = b->insns[index];
		else if (b->module->mutable_code)
			return false; /* only its own bytes have been verified */
		else
			builder_decode(b, pc, &insn);
		if (insn_runs_natively(&insn) || insn.flags != FLAGS_KEPT)
			return !insn_runs_natively(&insn) && insn.flags == FLAGS_REPLACED;
		pc += insn.length;
		if (insn.flow == FLOW_JUMP || insn.flow == FLOW_CALL)
			pc += insn.displacement;
		else if (insn.flow != FLOW_NEXT)
			return false;
	}
	return false;
}

static unsigned loop_copy(const struct builder *b)
{
	return b->entry < ENTRY_COPY ? 0 : b->entry - ENTRY_COPY + 1;
}

static struct opnd stripe_field(const struct builder *b)
{
	unsigned stripe = hash_64(b->pc, 8) + loop_copy(b);

	return CONTEXT(budget.stripes[b->variant_bit ? 0 : stripe % NR_STRIPES]);
}

/* Idle code uses the countdown instead, and adds nothing to it, as no kind is budgeted. */
static bool uses_counters(const struct builder *b)
{
	return b->e.cache->options->mode == ENGINE_COUNT && b->variant_bit != VARIANT_IDLE;
}

/* What to add, and to which field, for the counts to cover @goal. */
static int amount_for(const struct builder *b, struct counted goal, struct opnd *field)
{
	struct code_cache *cache = b->e.cache;
	struct increment increment = increment_between(b->trace, b->e.state.counted, goal);
	const struct counter_row *row;

	if (!uses_counters(b)) {
		*field = stripe_field(b);
		return increment_sum(&increment, cache->options->budgeted);
	}
	row = table_get(&cache->counters,
			&(struct counter_row){ { increment, loop_copy(b), { 0 } } });
	*field = CONTEXT(counters[row - (struct counter_row *)cache->counters.rows]);
	return 1;
}

static bool block_adds_nothing(const struct builder *b)
{
	struct opnd field;

	return !uses_counters(b) && !amount_for(b, b->block, &field);
}

static void finish_block(struct builder *b)
{
	b->e.state.counted = b->block;
	b->increment_at = NOWHERE;
}

static void increment_through(const struct builder *b, struct emitter *e, enum reg reg,
			      struct counted goal)
{
	struct opnd field;
	int amount = amount_for(b, goal, &field);

	emit_load(e, reg, field);
	emit_add_keeping_flags(e, reg, amount);
	emit_store(e, field, reg);
	e->state.counted = goal;
}

void count_undo(const struct builder *b, struct emitter *e, enum reg scratch)
{
	increment_through(b, e, scratch, (struct counted){ 0 });
}

static bool flags_are_saved(const struct emitter *e)
{
	return e->state.repair == REPAIR_FLAGS_FROM_AX;
}

static void emit_increment_setting_flags(struct builder *b)
{
	struct opnd field;
	int amount = amount_for(b, b->block, &field);

	emit_op_immediate(&b->e, OP_ADD_IMM, 8, field, amount);
	finish_block(b);
}

static bool needs_check(const struct builder *b)
{
	unsigned kinds = 0;

	for (unsigned i = 0; i < b->count; i++)
		kinds |= b->trace[i].kinds;
	if (kinds & TRACE_BIT(TRACE_COND_NOT_TAKEN))
		kinds |= TRACE_BIT(TRACE_COND_TAKEN);
	return b->count && (builder_traces(b) || kinds & b->e.cache->options->budgeted);
}

/*
 * Counts the first block, and leaves for the runtime if the countdown or the chunk is used up. A
 * single step tests the countdown before it counts, so it leaves right after the last event.
 */
static void emit_budget_check(struct builder *b)
{
	struct emitter *e = &b->e;
	bool keeps_flags = !flags_are_saved(e) && !flags_are_dead(b, 0);
	bool checks_after = e->cache->options->budgeted && !builder_is_step(b);
	struct opnd field;
	int amount = amount_for(b, b->block, &field);
	struct emitter side;
	uint32_t uncounted;

	if (keeps_flags)
		emit_save_flags(e);
	emitter_open_side(&side, e);
	if (checks_after) {
		side.state.counted = b->block;
		emit_op_immediate(&side, OP_ADD_IMM, 8, field, -amount);
		side.state.counted = e->state.counted;
	}
	uncounted = emitter_at(&side);
	if (flags_are_saved(&side))
		emit_flags_from_ax(&side);
	emit_restore_all(&side);
	emit_enter_runtime(&side, b->pc, REASON_BUDGET);

	if (b->variant_bit) {
		emit_op_immediate(e, OP_TEST_IMM, 4, CONTEXT(budget.cursor), TRACE_CHUNK - 1);
		emit_branch(e, CONDITION_ZERO, uncounted);
	}
	if (b->memtrace.memrefs) {
		emit_op_immediate(e, OP_TEST_IMM, 4, CONTEXT(budget.memrefs), MEMREF_CHUNK_FULL);
		emit_branch(e, CONDITION_NOT_ZERO, uncounted);
	}
	if (builder_is_step(b)) {
		emit_op_immediate(e, OP_ADD_IMM, 8, field, 0);
		emit_branch(e, CONDITION_NOT_SIGN, uncounted);
	}
	if (e->cache->options->budgeted)
		emit_op_immediate(e, OP_ADD_IMM, 8, field, amount);
	finish_block(b);
	if (checks_after)
		emit_branch(e, CONDITION_NOT_SIGN, side.start);
	if (keeps_flags)
		emit_restore_flags(e);
}

static bool may_fault(const struct insn *insn)
{
	return insn->kinds != TRACE_BIT(TRACE_INSTRUCTION);
}

/* The best place is before an instruction that overwrites the flags and cannot fault. */
static void place_increment(struct builder *b, unsigned first, unsigned end)
{
	unsigned last = end > first ? end - 1 : first;

	b->increment_at = NOWHERE;
	b->increment_sets_flags = true;
	for (unsigned i = first; i < end; i++) {
		if (b->insns[i].flags != FLAGS_REPLACED)
			continue;
		b->increment_at = i;
		if (!may_fault(&b->insns[i]))
			return;
	}
	if (b->increment_at != NOWHERE)
		return;
	b->increment_at = last;
	b->increment_sets_flags = flags_are_dead(b, last);
	if (last < end &&
	    (b->insns[last].flow == FLOW_RETURN || b->insns[last].flow == FLOW_INDIRECT_JUMP))
		b->increment_at = IN_LOOKUP;
}

void count_open_block(struct builder *b)
{
	unsigned first = b->e.state.insn;
	unsigned end = first;
	bool conditional = false;

	while (end < b->count && !conditional)
		conditional = insn_is_conditional(&b->insns[end++]);
	b->block = (struct counted){ end, conditional };

	if (!first && needs_check(b))
		emit_budget_check(b);
	else if (block_adds_nothing(b))
		finish_block(b);
	else if (flags_are_saved(&b->e))
		emit_increment_setting_flags(b);
	else
		place_increment(b, first, end);
}

void count_before(struct builder *b)
{
	struct emitter *e = &b->e;

	if (b->increment_at != e->state.insn)
		return;
	if (b->increment_sets_flags) {
		emit_increment_setting_flags(b);
	} else {
		emit_save(e, R11);
		increment_through(b, e, R11, b->block);
		b->increment_at = NOWHERE;
		emit_restore(e, R11);
	}
}

void count_in_lookup(struct builder *b)
{
	if (b->increment_at == IN_LOOKUP)
		increment_through(b, &b->e, RCX, b->block);
}

static void emit_record(struct emitter *e, enum reg scratch, uint32_t record)
{
	emit_op(e, OP_MOVZX_16, 4, scratch, CONTEXT(budget.cursor));
	emit_op_immediate(e, OP_STORE_IMM, 4, CONTEXT_ELEMENT(trace, scratch, 4), (int32_t)record);
	emit_add_keeping_flags(e, scratch, 1);
	emit_op(e, OP_STORE, 4, scratch, CONTEXT(budget.cursor));
}

void emit_path_record(struct builder *b, struct emitter *e, unsigned insns, bool taken)
{
	uint32_t record = RECORD_FIRST_PATH + e->cache->paths.count;
	enum reg scratch = b->memtrace.holds_registers ? b->memtrace.scratch : RCX;
	bool borrows = !(e->state.saved & 1U << scratch);
	struct trace_path path;

	if (!builder_traces(b) || !insns)
		return;
	path = increment_path(b->pc, b->trace, b->untaken, insns, taken);
	path.is_raw = insns > b->memtrace.first_raw;
	assert(e->cache->paths.count < e->cache->paths.capacity);
	VECTOR_PUSH(&e->cache->paths, path);
	memtrace_commit(b, e);
	if (borrows)
		emit_save(e, scratch);
	emit_record(e, scratch, record);
	e->state.progress = insns > e->state.insn ? PROGRESS_LOGGED : PROGRESS_SETTLED;
	if (borrows)
		emit_restore(e, scratch);
	memtrace_release(b, e);
}
