/* Machine code for the translator's own instructions, and the marks that go with it. */
#include "engine/translate/emit.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "engine/translate/marks.h"

#define GS	   0x65
#define CS	   0x2e /* ignored, so it pads without adding an instruction */
#define REX2	   0xd5
#define REX_W(reg) (uint8_t)(0x48 | ((reg) >> 3) << 2)
/* ModRM, SIB and displacement of an absolute address, which gs makes a field of the context. */
#define ABSOLUTE(reg, field) (uint8_t)(((reg)&7) << 3 | 4), 0x25, BYTES_32(field)

/* A CPU is sure to see a store whole only if it lies within one fetch. */
#define FETCH_SIZE 16
#define JUMP_SIZE  5

void emitter_open(struct emitter *e, struct code_cache *cache, enum area_kind area,
		  uint32_t fragment)
{
	*e = (struct emitter){ .cache = cache, .area = &cache->areas[area], .fragment = fragment };
	e->range = emitter_at(e);
	marks_open_range(e->area, fragment);
}

void emitter_open_side(struct emitter *side, const struct emitter *e)
{
	emitter_open(side, e->cache, AREA_SIDE, e->fragment);
	side->state = e->state;
}

static void put(struct emitter *e, struct state state, const uint8_t *bytes, size_t size)
{
	struct area *area = e->area;

	if (area->next == e->range || memcmp(&state, &e->marked, sizeof(state)) != 0 ||
	    area->next + size - area->last_marked > MAX_MARK_DISTANCE) {
		marks_add(area, state);
		e->marked = state;
	}
	assert(area->end - area->next >= size);
	memcpy(e->cache->memory + area->next, bytes, size);
	area->next += size;
}

void emit_bytes(struct emitter *e, const uint8_t *bytes, size_t size)
{
	put(e, e->state, bytes, size);
}

void emit_copied(struct emitter *e, const uint8_t *bytes, size_t size)
{
	struct state state = e->state;

	state.progress = PROGRESS_COPIED;
	put(e, state, bytes, size);
	/* The mark covers the next instruction too, if that is a copy as well. */
	e->marked.insn = ++e->state.insn;
}

void emit_constant(struct emitter *e, enum reg reg, uint64_t value)
{
	uint8_t opcode = 0xb8 | (reg & 7);

	if (value >> 32)
		EMIT(e, 0x48 | reg >> 3, opcode, BYTES_32(value), BYTES_32(value >> 32));
	else
		EMIT(e, 0x40 | reg >> 3, opcode, BYTES_32(value));
}

void emit_move(struct emitter *e, enum reg to, enum reg from)
{
	EMIT(e, REX_W(from) | to >> 3, 0x89, 0xc0 | (from & 7) << 3 | (to & 7));
}

void emit_load(struct emitter *e, enum reg reg, uint32_t field)
{
	EMIT(e, GS, REX_W(reg), 0x8b, ABSOLUTE(reg, field));
}

void emit_load_data(struct emitter *e, enum reg reg, uint32_t data)
{
	uint32_t displacement = data - (emitter_at(e) + 7);

	EMIT(e, REX_W(reg), 0x8b, (reg & 7) << 3 | 5, BYTES_32(displacement));
}

void emit_store_constant(struct emitter *e, uint32_t field, uint32_t value)
{
	EMIT(e, GS, 0xc7, ABSOLUTE(0, field), BYTES_32(value));
}

void emit_store(struct emitter *e, uint32_t field, enum reg reg)
{
	EMIT(e, GS, REX_W(reg), 0x89, ABSOLUTE(reg, field));
}

void emit_store_32(struct emitter *e, uint32_t field, enum reg reg)
{
	EMIT(e, GS, REX_W(reg) & ~8, 0x89, ABSOLUTE(reg, field));
}

void emit_add(struct emitter *e, uint32_t field, int32_t value)
{
	if (value == (int8_t)value)
		EMIT(e, GS, 0x48, 0x83, ABSOLUTE(0, field), (uint8_t)value);
	else
		EMIT(e, GS, 0x48, 0x81, ABSOLUTE(0, field), BYTES_32(value));
}

void emit_add_keeping_flags(struct emitter *e, enum reg reg, int32_t value)
{
	uint8_t rex = REX_W(reg) | reg >> 3;
	uint8_t operands = (reg & 7) << 3 | 4;
	uint8_t base = 0x20 | (reg & 7);

	if (value == (int8_t)value)
		EMIT(e, rex, 0x8d, 0x40 | operands, base, (uint8_t)value); /* lea */
	else
		EMIT(e, rex, 0x8d, 0x80 | operands, base, BYTES_32(value));
}

void emit_stack_store(struct emitter *e, int8_t offset, enum reg reg)
{
	EMIT(e, REX_W(reg), 0x89, 0x44 | (reg & 7) << 3, 0x24, (uint8_t)offset);
}

uint8_t *write_rex(uint8_t *bytes, bool is_wide, unsigned reg, unsigned index, unsigned base)
{
	unsigned low = is_wide << 3 | (reg & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3;
	unsigned high = (reg & 16) << 2 | (index & 16) << 1 | (base & 16);

	if (high)
		*bytes++ = REX2;
	*bytes++ = (high ? high : 0x40) | low;
	return bytes;
}

void emit_memory(struct emitter *e, enum operand_size size, unsigned opcode, unsigned reg,
		 struct emitted_operand operand)
{
	unsigned base = operand.base < 0 ? RBP : operand.base;
	unsigned index = operand.index < 0 ? RSP : operand.index;
	bool is_near = operand.base >= 0 && operand.displacement == (int8_t)operand.displacement;
	bool has_sib = operand.base < 0 || operand.index >= 0 || (base & 7) == RSP;
	unsigned mode = is_near ? 0x40 : 0x80;
	uint8_t bytes[MAX_INSN_LENGTH], *end = bytes;

	if (operand.is_short)
		*end++ = 0x67;
	if (size == SIZE_16)
		*end++ = 0x66;
	end = write_rex(end, size == SIZE_64, reg, index, base);
	if (opcode >> 8)
		*end++ = opcode >> 8;
	*end++ = opcode;
	*end++ = (operand.base < 0 ? 0 : mode) | (reg & 7) << 3 | (has_sib ? RSP : base & 7);
	if (has_sib)
		*end++ = (operand.index < 0 ? 0 : __builtin_ctz(operand.scale)) << 6 |
			 (index & 7) << 3 | (base & 7);
	end = mempcpy(end, &operand.displacement, is_near ? 1 : 4);
	end = mempcpy(end, &operand.immediate, operand.immediate_size);
	emit_bytes(e, bytes, end - bytes);
}

void emit_save(struct emitter *e, enum reg reg)
{
	emit_store(e, CONTEXT(registers) + reg * sizeof(uint64_t), reg);
	e->state.saved |= 1U << reg;
}

void emit_restore(struct emitter *e, enum reg reg)
{
	emit_load(e, reg, CONTEXT(registers) + reg * sizeof(uint64_t));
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

static unsigned opcode_size(enum condition condition)
{
	return condition < CONDITION_ALWAYS ? 2 : 1;
}

static void emit_padded_branch(struct emitter *e, enum condition condition, uint32_t code,
			       unsigned padding)
{
	uint8_t bytes[MAX_INSN_LENGTH];
	unsigned size = padding;
	uint32_t displacement = code - (emitter_at(e) + padding + opcode_size(condition) + 4);

	memset(bytes, CS, padding);
	if (condition < CONDITION_ALWAYS) {
		bytes[size++] = 0x0f;
		bytes[size++] = 0x80 | condition;
	} else {
		bytes[size++] = condition == CONDITION_CALL ? 0xe8 : 0xe9;
	}
	memcpy(bytes + size, &displacement, 4);
	emit_bytes(e, bytes, size + 4);
}

void emit_branch(struct emitter *e, enum condition condition, uint32_t code)
{
	emit_padded_branch(e, condition, code, 0);
}

uint32_t emit_patchable_branch(struct emitter *e, enum condition condition, uint32_t code)
{
	unsigned left = FETCH_SIZE - (emitter_at(e) + opcode_size(condition)) % FETCH_SIZE;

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
	emit_store_constant(e, CONTEXT_PLACE, pc);
	emit_store_constant(e, CONTEXT_PLACE + 4, (uint16_t)(pc >> 32) | reason << 16);
	emit_branch(e, CONDITION_ALWAYS, code_cache_gates(e->cache)->enter);
}
