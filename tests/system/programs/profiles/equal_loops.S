/*
 * Loops of 5 and of 50 instructions turn equally often. A round is 4096 taken branches, so a period
 * that is a power of two would always land on the same one.
 */
#include "check.inc"

_start:	mov	$10000, %ebx
round:	mov	$2048, %ecx
short_loop:
	.fill	3, 1, 0x90
	dec	%ecx
	jnz	short_loop
between: mov	$2048, %ecx
long_loop:
	.fill	48, 1, 0x90
	dec	%ecx
	jnz	long_loop
after:	jmp	1f
1:	dec	%ebx
	jnz	round
	exit	0
