/*
 * Branches to the very next instruction. Where they go does not tell whether they were taken.
 *
 *	instructions			1 + 10 * 7 + 3		= 74
 *	br_inst_retired.cond_taken	jz 5, jnz 9		= 14
 *	br_inst_retired.cond_ntaken	jz 5, jnz 1		= 6
 *	calls				one a round		= 10
 *	returns				none			= 0
 *	taken-branches			14 + 10 + 10 jumps	= 34
 */
#include "check.inc"

_start:	mov	$10, %ebx
round:	test	$1, %bl
	jz	1f
1:	jmp	2f
2:	call	3f
3:	pop	%rax
	dec	%ebx
	jnz	round
	exit	0
