/* Lists of registers, as in perf's --intr-regs. */
#ifndef SKIDLESS_CLI_RECORD_REGISTERS_H
#define SKIDLESS_CLI_RECORD_REGISTERS_H

#include "cli/option_table.h"

#define REGISTER_NAMES                                                                         \
	"ax bx cx dx si di bp sp ip flags cs ss r8 r9 r10 r11 r12 r13 r14 r15 xmm0 xmm1 xmm2 " \
	"xmm3 xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15"

/* Adds those of the value, or all but the XMM ones if it has none, to the uint64_t @field. */
int registers_take(void *field, const struct option_use *use, struct error *error);

#endif
