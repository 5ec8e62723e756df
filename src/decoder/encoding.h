/* The bytes of an instruction up to its opcode, as fields that are alike in every encoding. */
#ifndef SKIDLESS_DECODER_ENCODING_H
#define SKIDLESS_DECODER_ENCODING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum opcode_space {
	LEGACY,
	REX2,
	VEX,
	EVEX,
};

/* A prefix that is part of the opcode, numbered as in VEX.pp. */
enum mandatory_prefix {
	PREFIX_NONE,
	PREFIX_66,
	PREFIX_F3,
	PREFIX_F2,
};

/* The bits of EVEX's last byte. APX gives two of them other meanings. */
#define EVEX_MASK      0x07
#define EVEX_NO_FLAGS  0x04
#define EVEX_BROADCAST 0x10
#define EVEX_NEW_DEST  0x10
#define EVEX_LENGTH    0x60

/* Room for any instruction of 15 bytes in any other encoding. */
#define MAX_ENCODED 24

struct encoding {
	const uint8_t *prefixes; /* the legacy ones */
	size_t nr_prefixes;
	uint8_t space, map, prefix, opcode;
	bool w;
	bool is_16_bit;	     /* LEGACY: it has a 66 besides @prefix */
	uint8_t r, x, b;     /* what each adds to the number of a register: 0, 8, 16 or 24 */
	uint8_t v;	     /* the register in vvvv */
	uint8_t modifiers;   /* EVEX's last byte, less its bit of @v. VEX.L is in EVEX_LENGTH. */
	const uint8_t *rest; /* from ModRM on */
	size_t rest_size;
};

/* Returns false if the @size @bytes end before an opcode, or cannot be an instruction. */
bool encoding_read(struct encoding *encoding, const uint8_t *bytes, size_t size);
/*
 * Writes it as it would be without APX: with REX for REX2, and with no register above r15.
 * Returns the size.
 */
size_t encoding_write(const struct encoding *encoding, uint8_t bytes[MAX_ENCODED]);

#endif
