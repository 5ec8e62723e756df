/* An instruction as Zydis has it, for the files that classify instructions. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_DECODED_H
#define SKIDLESS_ENGINE_TRANSLATE_DECODED_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool decoded_read(struct decoded *decoded, const uint8_t *bytes, size_t size);
/* Whether the operand is memory that the instruction reads or writes. */
bool decoded_accesses(const struct decoded *decoded, const ZydisDecodedOperand *operand);
/* The general registers that it uses in any way, as a set of enum reg. */
unsigned decoded_registers(const struct decoded *decoded);
/* As a set of enum reg; empty unless it is, or is part of, a general register. */
unsigned register_set(ZydisRegister reg);

#endif
