/* Encodes instructions, and marks each with the state that recovery needs. */
#include "engine/translate/emit.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "engine/translate/marks.h"

#define CS	     0x2e /* ignored, so it pads without adding an instruction */
#define FS	     0x64
#define GS	     0x65
#define OPERAND_SIZE 0x66
#define ADDRESS_SIZE 0x67
#define REX	     0x40
#define REX2	     0xd5

#define MODRM(mode, reg, rm) \
	((mode) << 6 | ((reg)&7) << 3 | ((rm)&7)) /* a SIB has the same fields */

/* A CPU is sure to see a store whole only if it lies within one fetch. */
#define FETCH_SIZE 16
#define JUMP_SIZE  5

#define EMIT(e, ...) \
	emit_bytes(e, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))
#define BYTES_16(value) (uint8_t)(value), (uint8_t)((value) >> 8)
#define BYTES_32(value) BYTES_16(value), BYTES_16((value) >> 16)

void emitter_open(struct emitter *e, struct code_cache *cache, enum area_kind area,
		  uint32_t fragment)
{
	*e = (struct emitter){ .cache = cache, .area = &cache->areas[area], .fragment = fragment };
	e->start = emitter_at(e);
	marks_open_range(e->area, fragment);
}

void emitter_open_side(struct emitter *side, const struct emitter *e)
{
	emitter_open(side, e->cache, AREA_SIDE, e->fragment);
	side->state = e->state;
}

static void put(struct emitter *e, struct recovery_state state, const uint8_t *bytes, size_t size)
{
	struct area *area = e->area;

	if (area->next == e->start || memcmp(&state, &e->marked, sizeof(state)) != 0 ||
	    area->next + size - area->last_marked > MAX_MARK_DISTANCE) {
		marks_add(area, state);
		e->marked = state;
	}
	assert(area->end - area->next >= size);
	memcpy(e->cache->memory + area->next, bytes, size);
	area->next += size;
}

void emit_bytes(struct emitter *e, const void *bytes, size_t size)
{
	put(e, e->state, bytes, size);
}

void emit_copied(struct emitter *e, const uint8_t *bytes, size_t size)
{
	struct recovery_state state = e->state;

	state.progress = PROGRESS_COPIED;
	put(e, state, bytes, size);
	/* The mark covers the next instruction too, if that is a copy as well. */
	e->marked.insn = ++e->state.insn;
}

/* ---- Encoding. Each write_*() returns the end of what it wrote. ---- */

static __always_inline uint8_t *write_prefixes(uint8_t *at, unsigned size, unsigned reg,
					       struct opnd opnd)
{
	unsigned base = MAX(opnd.base, 0), index = MAX(opnd.index, 0);
	unsigned low = (size & 8) | (reg & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3;
	unsigned high = (reg & 16) << 2 | (index & 16) << 1 | (base & 16);

	if (opnd.uses_fs || opnd.uses_gs)
		*at++ = opnd.uses_fs ? FS : GS;
	if (opnd.is_short)
		*at++ = ADDRESS_SIZE;
	if (size == 2)
		*at++ = OPERAND_SIZE;
	if (high)
		*at++ = REX2; /* which only an opcode of one byte can follow */
	/* Without REX, the low bytes of rsi and rdi would be taken for dh and bh. */
	if (high || low || (opnd.is_register && base >= RSP))
		*at++ = (high ? high : REX) | low;
	return at;
}

static __always_inline uint8_t *write_opcode(uint8_t *at, uint32_t opcode)
{
	for (int shift = (31 - __builtin_clz(opcode)) & ~7; shift >= 0; shift -= 8)
		*at++ = opcode >> shift;
	return at;
}

/* ModRM, SIB and displacement. The instruction will end @rest bytes after the place @code. */
static __always_inline uint8_t *write_operand(uint8_t *at, unsigned reg, struct opnd opnd,
					      uint32_t code, unsigned rest)
{
	uint32_t displacement = opnd.displacement;
	unsigned base = opnd.base < 0 ? RBP : opnd.base & 7;
	unsigned size = opnd.base >= 0 && opnd.displacement == (int8_t)displacement ? 1 : 4;
	unsigned mode;

	if (opnd.is_register || (!displacement && base != RBP))
		size = 0;
	mode = opnd.is_register ? 3 : opnd.base < 0 ? 0 : MIN(size, 2);
	if (opnd.in_cache) {
		*at++ = MODRM(0, reg, RBP);
		displacement -= code + 1 + size + rest;
	} else if (opnd.is_register || (opnd.base >= 0 && opnd.index < 0 && base != RSP)) {
		*at++ = MODRM(mode, reg, base);
	} else {
		*at++ = MODRM(mode, reg, RSP);
		*at++ = opnd.index < 0 ? MODRM(0, RSP, base)
				       : MODRM(__builtin_ctz(opnd.scale), opnd.index, base);
	}
	memcpy(at, &displacement, sizeof(displacement));
	return at + size;
}

/* @reg may be the extension of @opcode. */
static __always_inline void encode(struct emitter *e, uint32_t opcode, unsigned size, unsigned reg,
				   struct opnd opnd, int32_t immediate, unsigned immediate_size)
{
	uint8_t bytes[2 * MAX_INSN_LENGTH];
	uint8_t *at = write_opcode(write_prefixes(bytes, size, reg, opnd), opcode);

	at = write_operand(at, reg, opnd, emitter_at(e) + (at - bytes), immediate_size);
	memcpy(at, &immediate, sizeof(immediate));
	emit_bytes(e, bytes, at + immediate_size - bytes);
}

void emit_op(struct emitter *e, enum op op, unsigned size, enum reg reg, struct opnd opnd)
{
	encode(e, op, size, reg, opnd, 0, 0);
}

void emit_op_immediate(struct emitter *e, enum op op, unsigned size, struct opnd opnd,
		       int32_t value)
{
	unsigned opcode = op >> 8, width = op == OP_SHL_IMM ? 1 : MIN(size, 4);

	if (opcode == 0x81 && (size == 1 || value == (int8_t)value)) {
		opcode = size == 1 ? 0x80 : 0x83;
		width = 1;
	}
	encode(e, opcode, size, op & 7, opnd, value, width);
}

void emit_bare(struct emitter *e, enum op op)
{
	uint8_t bytes[sizeof(op)];

	emit_bytes(e, bytes, write_opcode(bytes, op) - bytes);
}

void emit_set_if(struct emitter *e, enum condition condition, struct opnd byte)
{
	encode(e, 0x0f90 | condition, 1, 0, byte, 0, 0);
}

void emit_constant(struct emitter *e, enum reg reg, uint64_t value)
{
	uint8_t opcode = 0xb8 | (reg & 7);

	if (value >> 32)
		EMIT(e, REX | 8 | reg >> 3, opcode, BYTES_32(value), BYTES_32(value >> 32));
	else
		EMIT(e, REX | reg >> 3, opcode, BYTES_32(value));
}

void emit_load(struct emitter *e, enum reg reg, struct opnd from)
{
	emit_op(e, OP_LOAD, 8, reg, from);
}

void emit_store(struct emitter *e, struct opnd to, enum reg reg)
{
	emit_op(e, OP_STORE, 8, reg, to);
}

void emit_add_keeping_flags(struct emitter *e, enum reg reg, int32_t value)
{
	encode(e, OP_LEA, 8, reg, AT(reg, value), 0, 0);
}

/* ---- The program's instructions, with other operands ---- */

void emit_relocated(struct emitter *e, const struct insn *insn, const uint8_t *source,
		    struct opnd to)
{
	unsigned after = insn->modrm + 1 + sizeof(int32_t), rest = insn->length - after;
	uint8_t bytes[2 * MAX_INSN_LENGTH], *at = mempcpy(bytes, source, insn->modrm);

	if (insn->rex && to.base >= 0)
		bytes[insn->rex - 1] = (bytes[insn->rex - 1] & ~1) | to.base >> 3;
	at = write_operand(at, source[insn->modrm] >> 3, to, emitter_at(e) + insn->modrm, rest);
	at = mempcpy(at, source + after, rest);
	if (to.in_cache) {
		emit_copied(e, bytes, at - bytes);
		return;
	}
	emit_bytes(e, bytes, at - bytes);
	e->state.insn++;
}

void emit_load_operand(struct emitter *e, enum reg reg, const struct insn *insn,
		       const uint8_t *source)
{
	const struct opnd prefixes = { 8 * insn->base_extension, 8 * insn->index_extension,
				       .uses_fs = insn->uses_fs, .is_short = insn->short_address };
	uint8_t bytes[2 * MAX_INSN_LENGTH];
	uint8_t *at = write_opcode(write_prefixes(bytes, 8, reg, prefixes), OP_LOAD);

	*at++ = MODRM(source[insn->modrm] >> 6, reg, source[insn->modrm]);
	at = mempcpy(at, source + insn->modrm + 1, insn->length - insn->modrm - 1);
	emit_bytes(e, bytes, at - bytes);
}

/* ---- Borrowing registers and flags ---- */

void emit_save(struct emitter *e, enum reg reg)
{
	encode(e, OP_STORE, 8, reg, CONTEXT(registers[reg]), 0, 0);
	e->state.saved |= 1U << reg;
}

void emit_restore(struct emitter *e, enum reg reg)
{
	encode(e, OP_LOAD, 8, reg, CONTEXT(registers[reg]), 0, 0);
	e->state.saved &= ~(1U << reg);
}

void emit_restore_all(struct emitter *e)
{
	while (e->state.saved)
		emit_restore(e, __builtin_ctz(e->state.saved));
}

void emit_save_flags(struct emitter *e)
{
	emit_save(e, RAX);
	EMIT(e, 0x9f);		   /* lahf */
	EMIT(e, 0x0f, 0x90, 0xc0); /* seto al */
	e->state.repair = REPAIR_FLAGS_FROM_AX;
}

void emit_flags_from_ax(struct emitter *e)
{
	EMIT(e, 0x3c, 0x81); /* cmp al, -127: overflows only if al is 1 */
	EMIT(e, 0x9e);	     /* sahf */
	e->state.repair = REPAIR_NONE;
}

void emit_restore_flags(struct emitter *e)
{
	emit_flags_from_ax(e);
	emit_restore(e, RAX);
}

/* ---- Branches ---- */

uint32_t emit_short_branch(struct emitter *e, enum op op)
{
	EMIT(e, op, 0);
	return emitter_at(e) - 1;
}

uint32_t emit_short_copy(struct emitter *e, const struct insn *loop_or_jrcxz, const uint8_t *source)
{
	EMIT(e, loop_or_jrcxz->short_address ? ADDRESS_SIZE : CS, source[loop_or_jrcxz->length - 2],
	     0);
	return emitter_at(e) - 1;
}

void emit_label(struct emitter *e, uint32_t displacement)
{
	assert(emitter_at(e) - (displacement + 1) <= INT8_MAX);
	e->cache->memory[displacement] = emitter_at(e) - (displacement + 1);
}

void emit_indirect_jump(struct emitter *e, struct opnd target)
{
	encode(e, 0xff, 4, 4, target, 0, 0);
}

static uint32_t branch_opcode(enum condition condition)
{
	if (condition < CONDITION_ALWAYS)
		return 0x0f80 | condition;
	return condition == CONDITION_CALL ? 0xe8 : 0xe9;
}

static inline void emit_padded_branch(struct emitter *e, enum condition condition, uint32_t code,
				      unsigned padding)
{
	uint8_t bytes[MAX_INSN_LENGTH] = { CS, CS, CS };
	uint8_t *at = write_opcode(bytes + padding, branch_opcode(condition));
	uint32_t displacement = code - (emitter_at(e) + (at - bytes) + sizeof(displacement));

	memcpy(at, &displacement, sizeof(displacement));
	emit_bytes(e, bytes, at + sizeof(displacement) - bytes);
}

void emit_branch(struct emitter *e, enum condition condition, uint32_t code)
{
	emit_padded_branch(e, condition, code, 0);
}

uint32_t emit_patchable_branch(struct emitter *e, enum condition condition, uint32_t code)
{
	unsigned left =
		FETCH_SIZE - (emitter_at(e) + 1 + (condition < CONDITION_ALWAYS)) % FETCH_SIZE;

	emit_padded_branch(e, condition, code, left < 4 ? left : 0);
	return emitter_at(e) - 4;
}

void emit_redirectable(struct emitter *e)
{
	static const uint8_t nop[JUMP_SIZE - 1] = { 0x66, 0x66, 0x66, 0x90 };
	unsigned left = FETCH_SIZE - emitter_at(e) % FETCH_SIZE;

	if (left < JUMP_SIZE)
		emit_bytes(e, nop + sizeof(nop) - left, left);
}

void redirect(struct code_cache *cache, uint32_t code, uint32_t target)
{
	const uint8_t jump[JUMP_SIZE] = { 0xe9, BYTES_32(target - (code + JUMP_SIZE)) };
	uint32_t start = MIN(code, code / FETCH_SIZE * FETCH_SIZE + FETCH_SIZE - 8);
	uint64_t word;

	memcpy(&word, cache->memory + start, sizeof(word));
	memcpy((uint8_t *)&word + (code - start), jump, sizeof(jump));
	__asm__ volatile("movq %1, %0"
			 : "=m"(*(uint8_t(*)[8])(cache->memory + start))
			 : "r"(word)
			 : "memory");
}

void emit_enter_runtime(struct emitter *e, uint64_t pc, unsigned reason)
{
	struct opnd upper = CONTEXT(place);

	upper.displacement += 4;
	emit_op_immediate(e, OP_STORE_IMM, 4, CONTEXT(place), (int32_t)pc);
	emit_op_immediate(e, OP_STORE_IMM, 4, upper,
			  (int32_t)((uint16_t)(pc >> 32) | reason << 16));
	emit_branch(e, CONDITION_ALWAYS, code_cache_gates(e->cache)->enter);
}
