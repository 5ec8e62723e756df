/* Asks Zydis about an instruction or its proxy, and corrects the answer for what differs. */
#include "decoder/decoder.h"

#include "decoder/proxies.h"

#define JMPABS 0xa1

static const ZydisAccessedFlags no_flags = { 0 };
static const ZydisAccessedFlags condition_flags = {
	.tested = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF |
		  ZYDIS_CPUFLAG_OF,
};

int register_number(ZydisRegister reg)
{
	if (reg >= REGISTER_R16)
		return 16 + (int)(reg - REGISTER_R16);
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return -1;
	return (int)(reg - ZYDIS_REGISTER_RAX);
}

static ZydisRegister numbered_register(unsigned number)
{
	return number < 16 ? ZYDIS_REGISTER_RAX + number : REGISTER_R16 + number - 16;
}

/* MVEX, of the first Xeon Phi, has the bits of an EVEX prefix with an index above r15. */
static bool ask_zydis(struct decoded *decoded, const uint8_t *bytes, size_t size)
{
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* No current CPU has MPX: its opcodes are no-ops. */
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size,
							  &decoded->insn)) &&
	       decoded->insn.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded->insn,
						       decoded->operands,
						       decoded->insn.operand_count));
}

/* The offsets in the answer are those of @real. */
static bool ask_about_proxy(struct decoded *decoded, const struct encoding *proxy,
			    const struct encoding *real)
{
	ZydisDecodedInstructionRaw *raw = &decoded->insn.raw;
	ZyanU8 *const offsets[] = {
		&decoded->insn.length, &raw->modrm.offset,  &raw->sib.offset,
		&raw->disp.offset,     &raw->imm[0].offset, &raw->imm[1].offset
	};
	uint8_t bytes[MAX_ENCODED];
	size_t size = encoding_write(proxy, bytes);
	size_t proxy_head = size - proxy->rest_size, real_head = real->rest - real->prefixes;

	if (!ask_zydis(decoded, bytes, size))
		return false;
	for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++)
		if (*offsets[i])
			*offsets[i] += real_head - proxy_head;
	return true;
}

/* ---- r16 to r31 ---- */

static void extend(ZydisRegister *reg, unsigned extension)
{
	if (extension >= 16 && register_number(*reg) >= 0)
		*reg = numbered_register((extension & 24) | (register_number(*reg) & 7));
}

static void extend_address(const struct decoded *decoded, ZydisDecodedOperand *memory,
			   const struct encoding *real)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;

	if (memory->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM) {
		if (insn->mnemonic == ZYDIS_MNEMONIC_MOVDIR64B)
			extend(&memory->mem.base, real->r);
		return;
	}
	extend(&memory->mem.base, real->b);
	/* The low bits of r20 are those of rsp, which Zydis reads as "no index". */
	if (real->x >= 16 && insn->attributes & ZYDIS_ATTRIB_HAS_SIB &&
	    memory->mem.type != ZYDIS_MEMOP_TYPE_VSIB) {
		memory->mem.index = numbered_register(real->x | insn->raw.sib.index);
		memory->mem.scale = 1 << insn->raw.sib.scale;
	}
}

static void extend_operands(struct decoded *decoded, const struct encoding *real)
{
	for (unsigned i = 0; i < decoded->insn.operand_count; i++) {
		ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			extend_address(decoded, operand, real);
		else if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG)
			extend(&operand->reg.value, real->r);
		else if (operand->encoding == ZYDIS_OPERAND_ENCODING_NDSNDD)
			extend(&operand->reg.value, real->v);
		else if (operand->encoding != ZYDIS_OPERAND_ENCODING_NONE)
			extend(&operand->reg.value, real->b);
	}
}

/* ---- REX2 ---- */

/* It is described as a jump whose only operand is an immediate that is not relative. */
static bool read_jmpabs(struct decoded *decoded, const struct encoding *real)
{
	struct encoding move = *real;

	move.opcode = 0xb8;
	move.w = true;
	if (real->w || !ask_about_proxy(decoded, &move, real))
		return false;
	decoded->insn.mnemonic = ZYDIS_MNEMONIC_JMP;
	decoded->insn.meta.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
	decoded->operands[0] = decoded->operands[1];
	decoded->insn.operand_count = decoded->insn.operand_count_visible = 1;
	return true;
}

static bool read_rex2(struct decoded *decoded, const struct encoding *real)
{
	/* For each map, the rows of 16 opcodes in which REX2 is reserved. */
	static const uint16_t reserved[] = { 1 << 0x4 | 1 << 0x7 | 1 << 0xa | 1 << 0xe,
					     1 << 0x3 | 1 << 0x8 };
	struct encoding proxy = *real;

	if (!real->map && real->opcode == JMPABS)
		return read_jmpabs(decoded, real);
	if (reserved[real->map] & 1 << (real->opcode >> 4) || real->opcode == 0x0f)
		return false;
	/* Without this, xchg r16, rax would be taken for a nop. */
	proxy.b |= real->b >> 1 & 8;
	return ask_about_proxy(decoded, &proxy, real);
}

/* ---- Instructions that have a row in the table ---- */

static void add_register(struct decoded *decoded, unsigned number)
{
	decoded->operands[decoded->insn.operand_count++] = (ZydisDecodedOperand){
		.type = ZYDIS_OPERAND_TYPE_REGISTER,
		.visibility = ZYDIS_OPERAND_VISIBILITY_HIDDEN,
		.actions = ZYDIS_OPERAND_ACTION_READWRITE,
		.reg.value = numbered_register(number),
	};
}

static void apply_differences(struct decoded *decoded, const struct encoding *real,
			      unsigned differences)
{
	bool is_promoted = decoded->insn.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX;
	bool no_flags_bit = is_promoted && real->modifiers & EVEX_NO_FLAGS;
	bool new_dest = differences & NEW_DEST && real->modifiers & EVEX_NEW_DEST;

	if (differences & READS_FLAGS)
		decoded->insn.cpu_flags = &condition_flags;
	else if (differences & KEEPS_FLAGS || no_flags_bit)
		decoded->insn.cpu_flags = &no_flags;
	if (differences & ATOMIC)
		decoded->insn.attributes |= ZYDIS_ATTRIB_HAS_LOCK;
	for (unsigned i = 0; i < decoded->insn.operand_count; i++)
		if (differences & PAIR && decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			decoded->operands[i].size *= 2;
	if (new_dest)
		decoded->operands[0].actions = ZYDIS_OPERAND_ACTION_READ;
	if (new_dest || differences & USES_VVVV)
		add_register(decoded, real->v);
	decoded->is_cfcmov = differences & CMOV && (no_flags_bit || !new_dest);
	if (decoded->is_cfcmov && no_flags_bit && !new_dest)
		decoded->operands[1].actions = ZYDIS_OPERAND_ACTION_CONDWRITE;
}

static bool read_by_table(struct decoded *decoded, const struct encoding *real)
{
	struct encoding proxy = *real;
	int differences = proxy_substitute(&proxy);

	/* With no row, it may be an old instruction that uses the new registers. */
	if (differences < 0 && real->space != EVEX)
		return false;
	if (!ask_about_proxy(decoded, &proxy, real)) {
		/* Zydis allows R's fifth bit only for a vector register. */
		proxy.r &= 8;
		if (!ask_about_proxy(decoded, &proxy, real))
			return false;
	}
	if (differences >= 0)
		apply_differences(decoded, real, differences);
	return true;
}

/* Zydis takes prefetchrst2 for one of the reserved nops. */
static void notice_prefetch(ZydisDecodedInstruction *insn)
{
	if (insn->mnemonic != ZYDIS_MNEMONIC_NOP || insn->opcode != 0x18 ||
	    insn->raw.modrm.reg != 4 || insn->raw.modrm.mod == 3)
		return;
	insn->mnemonic = ZYDIS_MNEMONIC_PREFETCH;
	insn->meta.category = ZYDIS_CATEGORY_PREFETCH;
}

bool decoded_read(struct decoded *decoded, const uint8_t *bytes, size_t size)
{
	struct encoding real;

	if (size > ZYDIS_MAX_INSTRUCTION_LENGTH)
		size = ZYDIS_MAX_INSTRUCTION_LENGTH;
	if (!encoding_read(&real, bytes, size))
		return false;
	decoded->index_extension = real.x;
	decoded->base_extension = real.b;
	decoded->has_rex2 = real.space == REX2;
	decoded->is_cfcmov = false;
	decoded->is_proxy = !ask_zydis(decoded, bytes, size);
	if (decoded->is_proxy) {
		if (!(decoded->has_rex2 ? read_rex2(decoded, &real)
					: read_by_table(decoded, &real)))
			return false;
		extend_operands(decoded, &real);
	}
	notice_prefetch(&decoded->insn);
	return true;
}
