/* A fragment while it is being translated. Shared by the files that write its parts. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_BUILDER_H
#define SKIDLESS_ENGINE_TRANSLATE_BUILDER_H

#include "engine/translate/emit.h"
#include "engine/translate/mem_operands.h"
#include "engine/translate/sequence.h"

/* A fragment that logs its accesses borrows two registers that it does not use. */
struct memtrace {
	uint16_t used; /* the set that it cannot borrow */
	unsigned memrefs;
	unsigned first_raw; /* the first instruction that has raw memrefs, or more than there are */
	struct mem_operands mem[MAX_FRAGMENT];
	const struct hook *hooks[MAX_FRAGMENT]; /* one always starts its fragment */

	enum reg cursor, scratch;
	bool holds_registers;
	unsigned written; /* memrefs, by the code so far */
};

struct builder {
	struct emitter e;
	struct module *module;
	const struct remote *memory; /* to read the module from */
	uint64_t pc;
	enum entry entry;
	unsigned variant_bit;		/* 0, VARIANT_TRACED or VARIANT_IDLE */
	const struct version *replaces; /* a head, or NULL */

	unsigned count;
	struct insn insns[MAX_FRAGMENT + 1];
	const struct trace_insn *trace;
	const uint16_t *untaken;
	struct counted block;  /* what the counts will cover once this block is counted */
	unsigned increment_at; /* the instruction before which that happens */
	bool increment_sets_flags;
	const struct sequence *guarded; /* that may abort before its only instruction; or NULL */
	struct memtrace memtrace;
};

static inline uint64_t builder_pc(const struct builder *b, unsigned insn)
{
	return b->pc + b->trace[insn].offset;
}

/* The next three are of the instruction that is to be written next. */
static inline const struct insn *builder_insn(const struct builder *b)
{
	return &b->insns[b->e.state.insn];
}

static inline const uint8_t *builder_source(const struct builder *b)
{
	return module_bytes(b->module, builder_pc(b, b->e.state.insn));
}

/* The address that a direct branch or a rip-relative operand names. */
static inline uint64_t builder_target(const struct builder *b)
{
	return builder_pc(b, b->e.state.insn + 1) + builder_insn(b)->displacement;
}

static inline void builder_decode(const struct builder *b, uint64_t pc, struct insn *insn)
{
	module_decode(b->module, b->memory, pc, insn);
	if (insn->marker && b->e.cache->options->regions)
		insn->flow = FLOW_MARKER;
	/* An abort handler can see the flags as they are before any instruction of its sequence. */
	if (b->module->sequences.count && sequence_at(b->module, pc))
		insn->flags = FLAGS_READ;
}

static inline bool builder_traces(const struct builder *b)
{
	return b->variant_bit && b->e.cache->options->mode != ENGINE_COUNT;
}

/* Whether it is a single instruction, before which the runtime can read the program's registers. */
static inline bool builder_is_step(const struct builder *b)
{
	return b->variant_bit && b->e.cache->options->stops;
}

/* ---- relocate.c: instructions that cannot be copied as they are ---- */

/* The next instruction, which is no branch. Returns where the code ends that has its effect. */
uint32_t emit_ordinary(struct builder *b);
/* Loads the target of the next instruction, an indirect jump or call, into r11. */
void emit_target_load(struct builder *b);

/* ---- isa_query.c: the next instruction, a cpuid or an xgetbv, if the cache has an isa ---- */

void emit_isa_query(struct builder *b);

/* ---- branch.c: how control enters and leaves a fragment ---- */

void emit_entry(struct builder *b);
/* The next instruction, which is a branch or a marker. Returns true if the code ends in a call. */
bool emit_flow(struct builder *b);
/* Carries on in another fragment at the next instruction. */
void emit_fall_through(struct builder *b);

/* Returns new code that goes to @pc by looking it up. */
uint32_t branch_bridge(const struct builder *b, uint64_t pc, enum entry entry);

/* ---- sequence.c ---- */

/* These two are for instruction @count, at @pc. The first sees whether it arms a sequence. */
void sequence_notice(struct builder *b, uint64_t pc);
const struct sequence *sequence_to_guard(const struct builder *b, uint64_t pc);
/* Comes before the instruction. Returns true if it has written that too, as it does an access. */
bool sequence_emit_guard(struct builder *b);

/* ---- verify.c: for a mutable module ---- */

/* Whether what follows @insn, which is at @pc, has to be verified after that has run. */
bool verify_is_due(const struct builder *b, uint64_t pc, const struct insn *insn);
/* Starts the body of a fragment, opens its first block, and makes it a version. */
void verify_source(struct builder *b);
/* Whether another fragment has the same bytes for the next instruction. */
bool verify_agrees(const struct builder *b, const struct fragment *other);
/* Returns true if a version fits the present text of the module, and aims head @number at it. */
bool verify_revive(struct code_cache *cache, struct module *module, uint32_t number);

/* ---- open_calls.c: for the next instruction, if the cache keeps calls ---- */

/* An indirect call has its target in r11. */
void open_calls_push(struct builder *b, enum reg scratch);
void open_calls_pop(struct builder *b, enum reg scratch);

/* ---- memtrace.c: the code that logs accesses. Each does nothing unless the fragment does. ---- */

static inline bool builder_logs_memrefs(const struct builder *b)
{
	return b->variant_bit && b->e.cache->options->mode == ENGINE_MEMORY;
}

void memtrace_begin(struct builder *b);
/* Adds instruction @count, at @pc, and returns its memrefs; or -1 if the fragment must end. */
int memtrace_admit(struct builder *b, uint64_t pc);
/* Call around each instruction. */
void memtrace_before(struct builder *b);
void memtrace_after(struct builder *b);
/* On the way out: moves the cursor past the memrefs so far. Then gives the registers back. */
void memtrace_commit(const struct builder *b, struct emitter *e);
void memtrace_release(struct builder *b, struct emitter *e);

/* ---- count.c: the code that counts and traces ---- */

/* Whether the flags are certainly replaced before they are read, from instruction @index on. */
bool flags_are_dead(const struct builder *b, unsigned index);
/* Call as each block starts, which is at the start and after each conditional branch. */
void count_open_block(struct builder *b);
/* Call before each instruction, and after the last. */
void count_before(struct builder *b);
/* Call in a return or an indirect jump, when rcx is free. */
void count_in_lookup(struct builder *b);
/* Takes back all that the fragment has counted, for an exit before its first instruction. */
void count_undo(const struct builder *b, struct emitter *e, enum reg scratch);
/* Writes the path of the first @insns instructions to the trace, if the fragment traces. */
void emit_path_record(struct builder *b, struct emitter *e, unsigned insns, bool taken);

#endif
