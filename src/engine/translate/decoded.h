/* Questions about a decoded instruction, for the files that classify instructions. */
#ifndef SKIDLESS_ENGINE_TRANSLATE_DECODED_H
#define SKIDLESS_ENGINE_TRANSLATE_DECODED_H

#include "decoder/decoder.h"

/* Whether the operand is memory that the instruction reads or writes. */
bool decoded_accesses(const struct decoded *decoded, const ZydisDecodedOperand *operand);
/* The general registers that it uses in any way, as a set of enum reg. */
unsigned decoded_registers(const struct decoded *decoded);
/* The one of the first 16 general registers that it is part of, as a set; or 0. */
unsigned register_set(ZydisRegister reg);

#endif
