/* A fragment while it is being translated. Shared by the files that write its parts. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_DRAFT_H
#define SKIDLESS_ENGINE_TRANSLATE_DRAFT_H

#include "engine/translate/emit.h"
#include "engine/translate/footprint.h"
#include "engine/translate/sequence.h"

/* A fragment that logs its accesses borrows two registers that it does not use. */
struct logging {
	uint16_t used; /* the set that it cannot borrow */
	unsigned memrefs;
	unsigned first_raw; /* the first instruction that has raw memrefs, or more than there are */
	struct footprint footprints[MAX_FRAGMENT];
	const struct hook *hooks[MAX_FRAGMENT]; /* one always starts its fragment */

	enum reg cursor, scratch;
	bool holds_registers;
	unsigned written; /* memrefs, by the code so far */
};

struct draft {
	struct emitter e;
	struct module *module;
	const struct remote *memory; /* to read the module from */
	uint64_t pc;
	enum entry entry;
	unsigned instrumentation;	/* 0, or VARIANT_TRACED or VARIANT_IDLE */
	const struct version *replaces; /* a head, or NULL */

	unsigned count;
	struct insn insns[MAX_FRAGMENT + 1];
	const struct trace_insn *trace;
	const uint16_t *untaken;
	struct counted block;  /* what will have been counted when this block has been */
	unsigned increment_at; /* the instruction before which that happens */
	bool increment_sets_flags;
	const struct sequence *guarded; /* that may abort before its only instruction; or NULL */
	struct logging logging;
};

static inline uint64_t draft_pc(const struct draft *draft, unsigned insn)
{
	return draft->pc + draft->trace[insn].offset;
}

/* The next three are of the instruction that is to be written next. */
static inline const struct insn *draft_insn(const struct draft *draft)
{
	return &draft->insns[draft->e.state.insn];
}

static inline const uint8_t *draft_source(const struct draft *draft)
{
	return module_bytes(draft->module, draft_pc(draft, draft->e.state.insn));
}

/* The address that a direct branch or a rip-relative operand names. */
static inline uint64_t draft_target(const struct draft *draft)
{
	return draft_pc(draft, draft->e.state.insn + 1) + draft_insn(draft)->displacement;
}

static inline void draft_decode(const struct draft *draft, uint64_t pc, struct insn *insn)
{
	module_decode(draft->module, draft->memory, pc, insn);
	if (insn->marker && draft->e.cache->options->regions)
		insn->flow = FLOW_MARKER;
	/* An abort handler can see the flags as they are before any instruction of its sequence. */
	if (draft->module->sequences.count && sequence_at(draft->module, pc))
		insn->flags = FLAGS_READ;
}

static inline bool draft_traces(const struct draft *draft)
{
	return draft->instrumentation && draft->e.cache->options->mode != ENGINE_COUNT;
}

/* Whether it is a single instruction, before which the runtime can read the program's registers. */
static inline bool draft_is_step(const struct draft *draft)
{
	return draft->instrumentation && draft->e.cache->options->stops;
}

/* ---- operand.c: instructions that cannot be copied as they are ---- */

/* The next instruction, which is no branch. Returns where the code ends that has its effect. */
uint32_t emit_ordinary(struct draft *draft);
/* Loads the target of the next instruction, an indirect jump or call, into r11. */
void emit_target_load(struct draft *draft);

/* ---- identity.c: the next instruction, a cpuid or an xgetbv, if the cache has an isa ---- */

void emit_identity(struct draft *draft);

/* ---- branch.c: how control enters and leaves a fragment ---- */

void emit_entry(struct draft *draft);
/* The next instruction, which is a branch or a marker. Returns true if the code ends in a call. */
bool emit_flow(struct draft *draft);
/* Carries on in another fragment at the next instruction. */
void emit_fall_through(struct draft *draft);

/* Returns new code that goes to @pc by looking it up. */
uint32_t branch_bridge(const struct draft *draft, uint64_t pc, enum entry entry);

/* ---- sequence.c ---- */

/* These two are for instruction @count, at @pc. The first sees whether it arms a sequence. */
void sequence_notice(struct draft *draft, uint64_t pc);
const struct sequence *sequence_to_guard(const struct draft *draft, uint64_t pc);
/* Comes before the instruction. Returns true if it has written that too, as it does an access. */
bool sequence_emit_guard(struct draft *draft);

/* ---- verify.c: for a mutable module ---- */

/* Whether what follows @insn, which is at @pc, has to be verified after that has run. */
bool verify_is_due(const struct draft *draft, uint64_t pc, const struct insn *insn);
/* Starts the body of a fragment, opens its first block, and makes it a version. */
void verify_source(struct draft *draft);
/* Whether another fragment has the same bytes for the next instruction. */
bool verify_agrees(const struct draft *draft, const struct fragment *other);
/* Returns true if a version fits the text that the module has now, and @head leads to it. */
bool verify_revive(struct code_cache *cache, struct module *module, const struct version *head);

/* ---- open_calls.c: for the next instruction, if the cache keeps calls ---- */

/* An indirect call has its target in r11. */
void open_calls_push(struct draft *draft, enum reg scratch);
void open_calls_pop(struct draft *draft, enum reg scratch);

/* ---- log.c: the code that logs accesses. Each does nothing unless the fragment does. ---- */

static inline bool draft_logs_memrefs(const struct draft *draft)
{
	return draft->instrumentation && draft->e.cache->options->mode == ENGINE_MEMORY;
}

void log_begin(struct draft *draft);
/* Takes instruction @count, at @pc, into the fragment and returns its memrefs; or -1 if it must
 * end.
 */
int log_admit(struct draft *draft, uint64_t pc);
/* Call around each instruction. */
void log_before(struct draft *draft);
void log_after(struct draft *draft);
/* On the way out: moves the cursor past the memrefs so far. Then gives the registers back. */
void log_commit(const struct draft *draft, struct emitter *e);
void log_release(struct draft *draft, struct emitter *e);

/* ---- meter.c: the code that counts and traces ---- */

/* Whether the flags are certainly replaced before they are read, from instruction @index on. */
bool flags_are_dead(const struct draft *draft, unsigned index);
/* Call as each block starts, which is at the start and after each conditional branch. */
void meter_open_block(struct draft *draft);
/* Call before each instruction, and after the last. */
void meter_before(struct draft *draft);
/* Call in a return or an indirect jump, when rcx is free. */
void meter_in_lookup(struct draft *draft);
/* Takes back all that the fragment has counted, for an exit before its first instruction. */
void meter_refund(const struct draft *draft, struct emitter *e, enum reg scratch);
/* Writes the path of the first @insns instructions to the trace, if this version has one. */
void meter_log(struct draft *draft, struct emitter *e, unsigned insns, bool taken);

#endif
