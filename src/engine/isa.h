/* The fixed processors that a program can be shown in place of the host's. */
#ifndef SKIDLESS_ENGINE_ISA_H
#define SKIDLESS_ENGINE_ISA_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define ISA_MAX_ROWS 32

/* A level of the x86-64 psABI. It has that level's features, and no other that a host may lack. */
struct isa {
	const char *name;
	unsigned level;
	uint32_t signature; /* family, model and stepping, as in CPUID leaf 1 */
	uint32_t xcr0;
};

extern const struct isa isas[]; /* ends with a row that has no name */

enum isa_register {
	ISA_EAX,
	ISA_EBX,
	ISA_ECX,
	ISA_EDX,
	ISA_NR_REGISTERS,
};

/* What CPUID answers if (ecx << 32 | eax) & @mask is @key. */
struct isa_row {
	uint64_t key, mask;
	uint32_t answer[ISA_NR_REGISTERS];
};

/* The first row that matches holds. The unused ones match all, and answer with zeros. */
struct isa_table {
	struct isa_row rows[ISA_MAX_ROWS];
};

/* Returns 0, or -1 and what this machine lacks. */
int isa_check_host(const struct isa *isa, struct error *error);
/* For a level that this machine has. */
void isa_fill_table(const struct isa *isa, struct isa_table *table);
/* What Linux would give as AT_HWCAP. */
uint32_t isa_hwcap(const struct isa *isa);

#endif
