/* Three loops run one after the other, for 10, 30 and 60 million turns. */
#include "check.inc"

.macro	phase name, turns
	mov	$\turns, %ecx
\name:	dec	%ecx
	jnz	\name
.endm

_start:	phase	early, 10000000
	phase	middle, 30000000
	phase	late, 60000000
	exit	0
