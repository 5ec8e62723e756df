/* For each instruction that is newer than Zydis 4.0, an older one of the same shape. */
#ifndef SKIDLESS_DECODER_PROXIES_H
#define SKIDLESS_DECODER_PROXIES_H

#include "decoder/encoding.h"

/* How an instruction differs from its proxy. */
enum difference {
	SIZED = 1 << 0,	      /* a 66 prefix sets the operand size, and is no part of the opcode */
	NEW_DEST = 1 << 1,    /* with EVEX.ND, the result goes to the register in vvvv */
	USES_VVVV = 1 << 2,   /* that is a general register, in any case */
	READS_FLAGS = 1 << 3, /* and so EVEX.NF has another meaning */
	KEEPS_FLAGS = 1 << 4,
	ATOMIC = 1 << 5,
	PAIR = 1 << 6,	   /* it pushes or pops two registers */
	CMOV = 1 << 7,	   /* EVEX.ND and NF choose among CMOVcc and the forms of CFCMOVcc */
	UNMASKED = 1 << 8, /* it reads all of its memory operand, whatever the mask */
};

/* Makes @encoding that of its proxy and returns a set of enum difference, or -1 if it has none. */
int proxy_substitute(struct encoding *encoding);

#endif
