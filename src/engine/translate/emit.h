/*
 * Writes the few instruction forms that generated code is made of. Each one is marked with the
 * emitter's state, so a caller keeps recovery right by updating that state as the code goes.
 * None of them changes the flags unless it says so.
 */
#ifndef SKIDLESS_ENGINE_TRANSLATE_EMIT_H
#define SKIDLESS_ENGINE_TRANSLATE_EMIT_H

#include "engine/translate/code_cache.h"

struct emitter {
	struct code_cache *cache;
	struct area *area;
	uint32_t fragment;
	struct state state; /* before the next instruction */
	struct state marked;
	uint32_t range;
};

/* A jcc's own 0 to 15, and: */
enum condition {
	CONDITION_ZERO = 4,
	CONDITION_NOT_ZERO = 5,
	CONDITION_NOT_SIGN = 9,
	CONDITION_ALWAYS = 16,
	CONDITION_CALL,
};

#define CONTEXT(field) ((uint32_t)offsetof(struct context, field))

/* Only the emitter that was opened last in an area may write to it. */
void emitter_open(struct emitter *e, struct code_cache *cache, enum area_kind area,
		  uint32_t fragment);
/* Opens @side for code that @e branches to in its present state. */
void emitter_open_side(struct emitter *side, const struct emitter *e);

static inline uint32_t emitter_at(const struct emitter *e)
{
	return e->area->next;
}

/* One whole instruction. */
void emit_bytes(struct emitter *e, const uint8_t *bytes, size_t size);
#define EMIT(e, ...) \
	emit_bytes(e, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))
#define BYTES_16(value) (uint8_t)(value), (uint8_t)((value) >> 8)
#define BYTES_32(value) BYTES_16(value), BYTES_16((value) >> 16)

/* Instruction number state.insn of the program, at its own length; then that one has run. */
void emit_copied(struct emitter *e, const uint8_t *bytes, size_t size);

void emit_constant(struct emitter *e, enum reg reg, uint64_t value);
void emit_move(struct emitter *e, enum reg to, enum reg from);
void emit_load(struct emitter *e, enum reg reg, uint32_t field);
/* From a place in the cache. */
void emit_load_data(struct emitter *e, enum reg reg, uint32_t data);
void emit_store_constant(struct emitter *e, uint32_t field, uint32_t value);
void emit_store(struct emitter *e, uint32_t field, enum reg reg);
void emit_store_32(struct emitter *e, uint32_t field, enum reg reg);
/* To a 64-bit field of the context. Sets the flags. */
void emit_add(struct emitter *e, uint32_t field, int32_t value);
void emit_add_keeping_flags(struct emitter *e, enum reg reg, int32_t value);
/* To [rsp + offset]. */
void emit_stack_store(struct emitter *e, int8_t offset, enum reg reg);

enum operand_size {
	SIZE_16,
	SIZE_32,
	SIZE_64,
};

struct emitted_operand {
	int base, index; /* enum reg, or negative for none */
	unsigned scale;
	int32_t displacement;
	bool is_short;
	uint32_t immediate;
	unsigned immediate_size;
};

/* Writes REX for these register numbers, or REX2 if one is above 15, and returns its end. */
uint8_t *write_rex(uint8_t *bytes, bool is_wide, unsigned reg, unsigned index, unsigned base);
/* @reg may be the extension of @opcode. Only an opcode of one byte can have r16 to r31. */
void emit_memory(struct emitter *e, enum operand_size size, unsigned opcode, unsigned reg,
		 struct emitted_operand operand);

void emit_save(struct emitter *e, enum reg reg);
void emit_restore(struct emitter *e, enum reg reg);
void emit_restore_all(struct emitter *e);
void emit_save_flags(struct emitter *e);
void emit_restore_flags(struct emitter *e);
/* The same, but rax stays borrowed. */
void emit_flags_from_ax(struct emitter *e);

void emit_branch(struct emitter *e, enum condition condition, uint32_t code);
/* The same, for one that will be aimed elsewhere later. Returns where its displacement is. */
uint32_t emit_patchable_branch(struct emitter *e, enum condition condition, uint32_t code);
/* Pads, so that redirect() can replace the next instruction, which has five bytes or more. */
void emit_redirectable(struct emitter *e);
/* Makes the instruction at @code a jump to @target, while threads may be running it. */
void redirect(struct code_cache *cache, uint32_t code, uint32_t target);
void emit_enter_runtime(struct emitter *e, uint64_t pc, unsigned reason);

#endif
