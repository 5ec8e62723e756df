/* Moves rip-relative operands, and turns an indirect branch's operand into a load. */
#include <string.h>

#include "engine/translate/draft.h"

#define MODRM_REG 0x38

static uint64_t operand_address(const struct draft *draft)
{
	unsigned index = draft->e.state.insn;

	return draft_pc(draft, index + 1) + draft->insns[index].displacement;
}

/* The displacement from the end of an instruction of @size that is written next, if it fits. */
static bool within_reach(const struct draft *draft, size_t size, int32_t *displacement)
{
	int64_t distance = (int64_t)(operand_address(draft) -
				     (draft->e.cache->base + emitter_at(&draft->e) + size));

	*displacement = (int32_t)distance;
	return distance == *displacement;
}

/* For a program that is linked at a low address. It takes one more byte, a SIB. */
static void emit_absolute(struct emitter *e, const struct insn *insn, const uint8_t *source,
			  uint32_t address)
{
	const uint8_t operand[] = { (source[insn->modrm] & MODRM_REG) | 4, 0x25,
				    BYTES_32(address) };
	unsigned rest = insn->modrm + 5;
	uint8_t bytes[MAX_INSN_LENGTH];

	memcpy(bytes, source, insn->modrm);
	memcpy(bytes + insn->modrm, operand, sizeof(operand));
	memcpy(bytes + rest + 1, source + rest, insn->length - rest);
	emit_bytes(e, bytes, insn->length + 1);
	e->state.insn++;
}

static uint32_t emit_through_base(struct emitter *e, const struct insn *insn, uint8_t *bytes,
				  uint64_t address)
{
	uint32_t end;

	bytes[insn->modrm] = 0x80 | (bytes[insn->modrm] & MODRM_REG) | (insn->base & 7);
	memset(bytes + insn->modrm + 1, 0, 4);
	if (insn->rex)
		bytes[insn->rex - 1] = (bytes[insn->rex - 1] & ~1) | insn->base >> 3;

	/* Even an output is saved, as the load may fault. */
	emit_save(e, insn->base);
	emit_constant(e, insn->base, address);
	emit_bytes(e, bytes, insn->length);
	e->state.insn++;
	end = emitter_at(e);
	if (insn->far_form == FAR_BORROW)
		emit_restore(e, insn->base);
	e->state.saved &= ~(1U << insn->base);
	return end;
}

uint32_t emit_ordinary(struct draft *draft)
{
	struct emitter *e = &draft->e;
	const struct insn *insn = &draft->insns[e->state.insn];
	const uint8_t *source = module_bytes(draft->module, draft_pc(draft, e->state.insn));
	uint64_t address = operand_address(draft);
	uint8_t bytes[MAX_INSN_LENGTH];
	int32_t displacement;

	if (e->cache->isa && (insn->is_cpuid || insn->is_xgetbv)) {
		emit_identity(draft);
		return emitter_at(e);
	}
	if (insn->far_form == FAR_NONE) {
		emit_copied(e, source, insn->length);
		return emitter_at(e);
	}
	memcpy(bytes, source, insn->length);
	if (within_reach(draft, insn->length, &displacement)) {
		memcpy(bytes + insn->modrm + 1, &displacement, 4);
		emit_copied(e, bytes, insn->length);
	} else if (insn->far_form == FAR_CONSTANT) {
		emit_constant(e, insn->base, address);
		e->state.insn++;
	} else if (address <= INT32_MAX && !insn->index_extension &&
		   insn->length < MAX_INSN_LENGTH) {
		emit_absolute(e, insn, source, address);
	} else {
		return emit_through_base(e, insn, bytes, address);
	}
	return emitter_at(e);
}

/* Writes a load of r11 up to its ModRM byte, and returns where that goes. */
static uint8_t *write_load(uint8_t *bytes, const struct insn *insn, unsigned index, unsigned base)
{
	if (insn->uses_fs)
		*bytes++ = 0x64;
	if (insn->short_address)
		*bytes++ = 0x67;
	bytes = write_rex(bytes, true, R11, index, base);
	*bytes = 0x8b;
	return bytes + 1;
}

void emit_target_load(struct draft *draft)
{
	struct emitter *e = &draft->e;
	const struct insn *insn = &draft->insns[e->state.insn];
	const uint8_t *source = module_bytes(draft->module, draft_pc(draft, e->state.insn));
	size_t operand_size = insn->length - insn->modrm;
	uint8_t bytes[MAX_INSN_LENGTH], *modrm;
	int32_t displacement;
	uint64_t target;

	if (insn->is_absolute) {
		memcpy(&target, source + insn->length - sizeof(target), sizeof(target));
		emit_constant(e, R11, target);
		return;
	}
	modrm = write_load(bytes, insn, 8 * insn->index_extension, 8 * insn->base_extension);
	memcpy(modrm, source + insn->modrm, operand_size);
	*modrm = (*modrm & ~MODRM_REG) | (R11 & 7) << 3;

	if (insn->far_form != FAR_NONE) {
		if (within_reach(draft, modrm + operand_size - bytes, &displacement)) {
			memcpy(modrm + 1, &displacement, 4);
		} else {
			emit_constant(e, R11, operand_address(draft));
			modrm = write_load(bytes, insn, 0, R11);
			*modrm = 0x1b; /* mov r11, [r11] */
			operand_size = 1;
		}
	}
	emit_bytes(e, bytes, modrm + operand_size - bytes);
}
