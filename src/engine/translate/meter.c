/*
 * The code that counts and traces.
 *
 * A block is charged once, as if its conditional branch will be taken; the block that it falls
 * into takes that back. So a taken branch needs no code of its own, and a countdown of taken
 * branches needs one instruction for a whole fragment. To count everything, blocks with equal
 * events share a tally, which keeps the tallies few enough to stay in the CPU's cache.
 */
#include <string.h>

#include "engine/translate/charge.h"
#include "engine/translate/draft.h"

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
		else if (draft->unit->fluid)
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

static uint32_t lane_field(const struct draft *draft)
{
	unsigned lane = (draft->pc * 0x9e3779b97f4a7c15 >> 56) + loop_copy(draft);

	return CONTEXT(pace.lanes) + (draft->version ? 0 : lane % NR_LANES) * sizeof(int64_t);
}

static uint32_t tally_field(struct cache *cache, const struct charge *charge)
{
	uint32_t words[sizeof(*charge) / sizeof(uint32_t)], hash = 0;
	uint16_t *number;

	memcpy(words, charge, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = (hash + (hash >> 16) + words[i]) * 0x9e3779b1;
	for (hash >>= 16;; hash++) {
		number = &cache->tally_numbers[hash % ARRAY_SIZE(cache->tally_numbers)];
		if (!*number) {
			VECTOR_PUSH(&cache->tallies, *charge);
			*number = cache->tallies.count;
		}
		if (!memcmp(&cache->tallies.items[*number - 1], charge, sizeof(*charge)))
			return CONTEXT(tallies) + (*number - 1) * sizeof(uint64_t);
	}
}

/* Idle code counts down too, but has no paced kinds, and so adds nothing. */
static bool uses_tallies(const struct draft *draft)
{
	return draft->e.cache->mode == ENGINE_COUNT && draft->version != VARIANT_IDLE;
}

/* What to add, and to which field, to bring the charges up to @goal. */
static int amount_for(const struct draft *draft, struct charged goal, uint32_t *field)
{
	struct cache *cache = draft->e.cache;
	struct charge charge = charge_between(draft->trace, draft->e.state.charged, goal);

	if (!uses_tallies(draft)) {
		*field = lane_field(draft);
		return charge_sum(&charge, cache->paced);
	}
	charge.spread = loop_copy(draft);
	*field = tally_field(cache, &charge);
	return 1;
}

static int block_amount(const struct draft *draft, uint32_t *field)
{
	return amount_for(draft, draft->block, field);
}

static bool block_is_free(const struct draft *draft)
{
	uint32_t field;

	return !uses_tallies(draft) && !block_amount(draft, &field);
}

static void charged(struct draft *draft)
{
	draft->e.state.charged = draft->block;
	draft->charge_at = NOWHERE;
}

static void charge_through(const struct draft *draft, struct emitter *e, enum reg reg,
			   struct charged goal)
{
	uint32_t field;
	int amount = amount_for(draft, goal, &field);

	emit_load(e, reg, field);
	emit_add_keeping_flags(e, reg, amount);
	emit_store(e, field, reg);
	e->state.charged = goal;
}

static void emit_charge_through(struct draft *draft, enum reg reg)
{
	charge_through(draft, &draft->e, reg, draft->block);
	charged(draft);
}

void meter_refund(const struct draft *draft, struct emitter *e, enum reg scratch)
{
	charge_through(draft, e, scratch, (struct charged){ 0 });
}

static bool flags_are_saved(const struct emitter *e)
{
	return e->state.repair == REPAIR_FLAGS_FROM_AX;
}

static void emit_charge_setting_flags(struct draft *draft)
{
	uint32_t field;
	int amount = block_amount(draft, &field);

	emit_add(&draft->e, field, amount);
	charged(draft);
}

static bool needs_check(const struct draft *draft)
{
	unsigned kinds = 0;

	for (unsigned i = 0; i < draft->count; i++)
		kinds |= draft->trace[i].kinds;
	if (kinds & TRACE_BIT(TRACE_COND_NOT_TAKEN))
		kinds |= TRACE_BIT(TRACE_COND_TAKEN);
	return draft->count && (draft_traces(draft) || kinds & draft->e.cache->paced);
}

/*
 * Charges the first block, and leaves for the runtime if the countdown or the chunk is used up.
 * A step looks at the countdown before it charges, so it leaves right after the last event.
 */
static void emit_pace_check(struct draft *draft)
{
	struct emitter *e = &draft->e;
	bool keeps_flags = !flags_are_saved(e) && !flags_are_dead(draft, 0);
	bool checks_after = e->cache->paced && !draft_is_step(draft);
	uint32_t field;
	int amount = block_amount(draft, &field);
	struct emitter side;
	uint32_t uncharged;

	if (keeps_flags)
		emit_save_flags(e);
	emitter_open_side(&side, e);
	if (checks_after) {
		side.state.charged = draft->block;
		emit_add(&side, field, -amount);
		side.state.charged = e->state.charged;
	}
	uncharged = emitter_at(&side);
	if (flags_are_saved(&side))
		emit_flags_from_ax(&side);
	emit_restore_all(&side);
	emit_enter_runtime(&side, draft->pc, REASON_PACE);

	if (draft->version) {
		EMIT(e, 0x65, 0xf7, 0x04, 0x25, BYTES_32(CONTEXT(pace.cursor)),
		     BYTES_32(TRACE_CHUNK - 1)); /* test */
		emit_branch(e, CONDITION_ZERO, uncharged);
	}
	if (draft->logging.words) {
		EMIT(e, 0x65, 0xf7, 0x04, 0x25, BYTES_32(CONTEXT(pace.words)),
		     BYTES_32(WORD_CHUNK_FULL)); /* test */
		emit_branch(e, CONDITION_NOT_ZERO, uncharged);
	}
	if (draft_is_step(draft)) {
		emit_add(e, field, 0);
		emit_branch(e, CONDITION_NOT_SIGN, uncharged);
	}
	if (e->cache->paced)
		emit_add(e, field, amount);
	charged(draft);
	if (checks_after)
		emit_branch(e, CONDITION_NOT_SIGN, side.span);
	if (keeps_flags)
		emit_restore_flags(e);
}

static bool may_fault(const struct insn *insn)
{
	return insn->kinds != TRACE_BIT(TRACE_INSTRUCTION);
}

/* Best is just before an instruction that replaces the flags, and shows them to no handler. */
static void place_charge(struct draft *draft, unsigned first, unsigned end)
{
	unsigned last = end > first ? end - 1 : first;

	draft->charge_at = NOWHERE;
	draft->charge_sets_flags = true;
	for (unsigned i = first; i < end; i++) {
		if (draft->insns[i].flags != FLAGS_REPLACED)
			continue;
		draft->charge_at = i;
		if (!may_fault(&draft->insns[i]))
			return;
	}
	if (draft->charge_at != NOWHERE)
		return;
	draft->charge_at = last;
	draft->charge_sets_flags = flags_are_dead(draft, last);
	if (last < end && (draft->insns[last].flow == FLOW_RETURN ||
			   draft->insns[last].flow == FLOW_INDIRECT_JUMP))
		draft->charge_at = IN_LOOKUP;
}

void meter_open_block(struct draft *draft)
{
	unsigned first = draft->e.state.insn;
	unsigned end = first;
	bool conditional = false;

	while (end < draft->count && !conditional)
		conditional = insn_is_conditional(&draft->insns[end++]);
	draft->block = (struct charged){ end, conditional };

	if (!first && needs_check(draft))
		emit_pace_check(draft);
	else if (block_is_free(draft))
		charged(draft);
	else if (flags_are_saved(&draft->e))
		emit_charge_setting_flags(draft);
	else
		place_charge(draft, first, end);
}

void meter_before(struct draft *draft)
{
	struct emitter *e = &draft->e;

	if (draft->charge_at != e->state.insn)
		return;
	if (draft->charge_sets_flags) {
		emit_charge_setting_flags(draft);
	} else {
		emit_save(e, R11);
		emit_charge_through(draft, R11);
		emit_restore(e, R11);
	}
}

void meter_in_lookup(struct draft *draft)
{
	if (draft->charge_at == IN_LOOKUP)
		emit_charge_through(draft, RCX);
}

static void emit_record(struct emitter *e, enum reg scratch, uint32_t record)
{
	uint8_t modrm = (scratch & 7) << 3 | 4;
	uint8_t rex = 0x40 | (scratch >> 3) << 2;

	EMIT(e, 0x65, rex, 0x0f, 0xb7, modrm, 0x25, BYTES_32(CONTEXT(pace.cursor))); /* movzx */
	EMIT(e, 0x65, 0x40 | (scratch >> 3) << 1, 0xc7, 0x04, 0x85 | (scratch & 7) << 3,
	     BYTES_32(CONTEXT(trace)), BYTES_32(record)); /* mov [scratch * 4 + trace], record */
	emit_add_keeping_flags(e, scratch, 1);
	EMIT(e, 0x65, rex, 0x89, modrm, 0x25, BYTES_32(CONTEXT(pace.cursor)));
}

void meter_log(struct draft *draft, struct emitter *e, unsigned insns, bool taken)
{
	uint32_t record = RECORD_FIRST_PATH + e->cache->paths.count;
	enum reg scratch = draft->logging.holds_registers ? draft->logging.scratch : RCX;
	bool borrows = !(e->state.saved & 1U << scratch);
	struct trace_path path;

	if (!draft_traces(draft) || !insns)
		return;
	path = charge_path(draft->pc, draft->trace, draft->untaken, insns, taken);
	path.is_raw = insns > draft->logging.first_raw;
	cache_add_path(e->cache, &path);
	log_commit(draft, e);
	if (borrows)
		emit_save(e, scratch);
	emit_record(e, scratch, record);
	e->state.progress = insns > e->state.insn ? PROGRESS_LOGGED : PROGRESS_SETTLED;
	if (borrows)
		emit_restore(e, scratch);
	log_release(draft, e);
}
