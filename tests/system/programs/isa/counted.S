/*
 * cpuid is one instruction, which touches no memory and keeps the flags.
 *
 *	instructions	1 + 100 * 7 + 3 = 704
 *	taken-branches	99
 */
#include "check.inc"

_start:	mov	$100, %ebp
turn:	mov	%ebp, %eax
	xor	%ecx, %ecx
	stc
	cpuid
	jnc	lost
	dec	%ebp
	jnz	turn
	exit	0
lost:	exit	1
