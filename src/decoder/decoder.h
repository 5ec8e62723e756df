/*
 * Decodes 64-bit instructions with Zydis. One that is newer than Zydis 4.0 is described by a proxy:
 * an older instruction with operands of the same shape. Its length, offsets, memory operands,
 * general registers and flags are then those of the real instruction, but its mnemonic, opcode,
 * prefix fields and other registers are the proxy's.
 */
#ifndef SKIDLESS_DECODER_DECODER_H
#define SKIDLESS_DECODER_DECODER_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

/* APX's r16 to r31, of any width, follow Zydis's own registers. Do not pass them to Zydis. */
#define REGISTER_R16 (ZYDIS_REGISTER_MAX_VALUE + 1)

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	/* What its prefix adds to the numbers of an index and a base register: 0, 8, 16 or 24. */
	uint8_t index_extension, base_extension;
	bool is_proxy;
	bool has_rex2;
	bool is_cfcmov; /* it touches memory only if the condition in its opcode holds */
};

/* Returns false unless the @size @bytes start with a whole instruction. */
bool decoded_read(struct decoded *decoded, const uint8_t *bytes, size_t size);

/* From 0 to 31 for a general register or a part of one, and else -1. */
int register_number(ZydisRegister reg);

#endif
