/*
 * The code that counts and traces.
 *
 * A block is counted once, as if its conditional branch will be taken; the block that it falls
 * into takes that back. So a taken branch needs no code of its own, and a countdown of taken
 * branches needs one instruction for a whole fragment. To count everything, blocks with equal
 * events share a counter, which keeps the counters few enough to stay in the CPU's cache.
 */
#include "base/hash.h"
#include "engine/translate/draft.h"
#include "engine/translate/increment.h"

#define IN_LOOKUP (MAX_FRAGMENT + 1)
#define NOWHERE	  (MAX_FRAGMENT + 2)

bool flags_are_dead(const struct draft *draft, unsigned index)
{
	uint64_t pc = draft_pc(draft, index);

	if (draft_is_step(draft))
		return false; /* a stop shows them */
	for (unsigned i = 0; i < FLAGS_LOOKAHEAD; i++, index++) {
		struct insn insn;

		if (index < draft->count)
			insn = draft->insns[index];
		else if (draft->module->mutable_code)
			return false; /* only its own bytes have been verified */
		else
			draft_decode(draft, pc, &insn);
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

static unsigned loop_copy(const struct draft *draft)
{
	return draft->entry < ENTRY_COPY ? 0 : draft->entry - ENTRY_COPY + 1;
}

static struct opnd stripe_field(const struct draft *draft)
{
	unsigned stripe = hash_64(draft->pc, 8) + loop_copy(draft);

	return CONTEXT(budget.stripes[draft->instrumentation ? 0 : stripe % NR_STRIPES]);
}

/* Idle code counts down too, but has no budgeted kinds, and so adds nothing. */
static bool uses_counters(const struct draft *draft)
{
	return draft->e.cache->options->mode == ENGINE_COUNT &&
	       draft->instrumentation != VARIANT_IDLE;
}

/* What to add, and to which field, to bring the increments up to @goal. */
static int amount_for(const struct draft *draft, struct counted goal, struct opnd *field)
{
	struct code_cache *cache = draft->e.cache;
	struct increment increment = increment_between(draft->trace, draft->e.state.counted, goal);
	const struct counter_row *row;

	if (!uses_counters(draft)) {
		*field = stripe_field(draft);
		return increment_sum(&increment, cache->options->budgeted);
	}
	row = table_get(&cache->counters,
			&(struct counter_row){ { increment, loop_copy(draft), { 0 } } });
	*field = CONTEXT(counters[row - (struct counter_row *)cache->counters.rows]);
	return 1;
}

static bool block_is_free(const struct draft *draft)
{
	struct opnd field;

	return !uses_counters(draft) && !amount_for(draft, draft->block, &field);
}

static void counted(struct draft *draft)
{
	draft->e.state.counted = draft->block;
	draft->increment_at = NOWHERE;
}

static void increment_through(const struct draft *draft, struct emitter *e, enum reg reg,
			      struct counted goal)
{
	struct opnd field;
	int amount = amount_for(draft, goal, &field);

	emit_load(e, reg, field);
	emit_add_keeping_flags(e, reg, amount);
	emit_store(e, field, reg);
	e->state.counted = goal;
}

static void emit_increment_through(struct draft *draft, enum reg reg)
{
	increment_through(draft, &draft->e, reg, draft->block);
	counted(draft);
}

void meter_refund(const struct draft *draft, struct emitter *e, enum reg scratch)
{
	increment_through(draft, e, scratch, (struct counted){ 0 });
}

static bool flags_are_saved(const struct emitter *e)
{
	return e->state.repair == REPAIR_FLAGS_FROM_AX;
}

static void emit_increment_setting_flags(struct draft *draft)
{
	struct opnd field;
	int amount = amount_for(draft, draft->block, &field);

	emit_op_immediate(&draft->e, OP_ADD, 8, field, amount);
	counted(draft);
}

static bool needs_check(const struct draft *draft)
{
	unsigned kinds = 0;

	for (unsigned i = 0; i < draft->count; i++)
		kinds |= draft->trace[i].kinds;
	if (kinds & TRACE_BIT(TRACE_COND_NOT_TAKEN))
		kinds |= TRACE_BIT(TRACE_COND_TAKEN);
	return draft->count && (draft_traces(draft) || kinds & draft->e.cache->options->budgeted);
}

/*
 * Increments the first block, and leaves for the runtime if the countdown or the chunk is used up.
 * A step looks at the countdown before it increments, so it leaves right after the last event.
 */
static void emit_budget_check(struct draft *draft)
{
	struct emitter *e = &draft->e;
	bool keeps_flags = !flags_are_saved(e) && !flags_are_dead(draft, 0);
	bool checks_after = e->cache->options->budgeted && !draft_is_step(draft);
	struct opnd field;
	int amount = amount_for(draft, draft->block, &field);
	struct emitter side;
	uint32_t uncounted;

	if (keeps_flags)
		emit_save_flags(e);
	emitter_open_side(&side, e);
	if (checks_after) {
		side.state.counted = draft->block;
		emit_op_immediate(&side, OP_ADD, 8, field, -amount);
		side.state.counted = e->state.counted;
	}
	uncounted = emitter_at(&side);
	if (flags_are_saved(&side))
		emit_flags_from_ax(&side);
	emit_restore_all(&side);
	emit_enter_runtime(&side, draft->pc, REASON_BUDGET);

	if (draft->instrumentation) {
		emit_op_immediate(e, OP_TEST, 4, CONTEXT(budget.cursor), TRACE_CHUNK - 1);
		emit_branch(e, CONDITION_ZERO, uncounted);
	}
	if (draft->logging.memrefs) {
		emit_op_immediate(e, OP_TEST, 4, CONTEXT(budget.memrefs), MEMREF_CHUNK_FULL);
		emit_branch(e, CONDITION_NOT_ZERO, uncounted);
	}
	if (draft_is_step(draft)) {
		emit_op_immediate(e, OP_ADD, 8, field, 0);
		emit_branch(e, CONDITION_NOT_SIGN, uncounted);
	}
	if (e->cache->options->budgeted)
		emit_op_immediate(e, OP_ADD, 8, field, amount);
	counted(draft);
	if (checks_after)
		emit_branch(e, CONDITION_NOT_SIGN, side.start);
	if (keeps_flags)
		emit_restore_flags(e);
}

static bool may_fault(const struct insn *insn)
{
	return insn->kinds != TRACE_BIT(TRACE_INSTRUCTION);
}

/* Best is just before an instruction that replaces the flags, and shows them to no handler. */
static void place_increment(struct draft *draft, unsigned first, unsigned end)
{
	unsigned last = end > first ? end - 1 : first;

	draft->increment_at = NOWHERE;
	draft->increment_sets_flags = true;
	for (unsigned i = first; i < end; i++) {
		if (draft->insns[i].flags != FLAGS_REPLACED)
			continue;
		draft->increment_at = i;
		if (!may_fault(&draft->insns[i]))
			return;
	}
	if (draft->increment_at != NOWHERE)
		return;
	draft->increment_at = last;
	draft->increment_sets_flags = flags_are_dead(draft, last);
	if (last < end && (draft->insns[last].flow == FLOW_RETURN ||
			   draft->insns[last].flow == FLOW_INDIRECT_JUMP))
		draft->increment_at = IN_LOOKUP;
}

void meter_open_block(struct draft *draft)
{
	unsigned first = draft->e.state.insn;
	unsigned end = first;
	bool conditional = false;

	while (end < draft->count && !conditional)
		conditional = insn_is_conditional(&draft->insns[end++]);
	draft->block = (struct counted){ end, conditional };

	if (!first && needs_check(draft))
		emit_budget_check(draft);
	else if (block_is_free(draft))
		counted(draft);
	else if (flags_are_saved(&draft->e))
		emit_increment_setting_flags(draft);
	else
		place_increment(draft, first, end);
}

void meter_before(struct draft *draft)
{
	struct emitter *e = &draft->e;

	if (draft->increment_at != e->state.insn)
		return;
	if (draft->increment_sets_flags) {
		emit_increment_setting_flags(draft);
	} else {
		emit_save(e, R11);
		emit_increment_through(draft, R11);
		emit_restore(e, R11);
	}
}

void meter_in_lookup(struct draft *draft)
{
	if (draft->increment_at == IN_LOOKUP)
		emit_increment_through(draft, RCX);
}

static void emit_record(struct emitter *e, enum reg scratch, uint32_t record)
{
	emit_op(e, OP_MOVZX_16, 4, scratch, CONTEXT(budget.cursor));
	emit_op_immediate(e, OP_STORE, 4, CONTEXT_ELEMENT(trace, scratch, 4), (int32_t)record);
	emit_add_keeping_flags(e, scratch, 1);
	emit_op(e, OP_STORE, 4, scratch, CONTEXT(budget.cursor));
}

void meter_log(struct draft *draft, struct emitter *e, unsigned insns, bool taken)
{
	uint32_t record = RECORD_FIRST_PATH + e->cache->paths.count;
	enum reg scratch = draft->logging.holds_registers ? draft->logging.scratch : RCX;
	bool borrows = !(e->state.saved & 1U << scratch);
	struct trace_path path;

	if (!draft_traces(draft) || !insns)
		return;
	path = increment_path(draft->pc, draft->trace, draft->untaken, insns, taken);
	path.is_raw = insns > draft->logging.first_raw;
	code_cache_add_path(e->cache, &path);
	log_commit(draft, e);
	if (borrows)
		emit_save(e, scratch);
	emit_record(e, scratch, record);
	e->state.progress = insns > e->state.insn ? PROGRESS_LOGGED : PROGRESS_SETTLED;
	if (borrows)
		emit_restore(e, scratch);
	log_release(draft, e);
}
