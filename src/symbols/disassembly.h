/* The x86 instructions of an ELF file as text, in AT&T syntax. */
#ifndef SKIDLESS_SYMBOLS_DISASSEMBLY_H
#define SKIDLESS_SYMBOLS_DISASSEMBLY_H

#include "symbols/symbols.h"

struct disassembly {
	const char *text; /* a target is named as in "jne 1139 <main+0x19>" */
	unsigned size;
	bool is_branch, is_conditional;
};

/* A byte that starts no instruction is "(bad)". False if the file has no x86 code at @address. */
bool binary_disassemble(struct binary *binary, uint64_t address, struct disassembly *result);

#endif
