/*
 * Long runs with no taken branch, so that a branch stack reaches back thousands of instructions,
 * then a burst of taken ones. A round is 700 + 1 + 300 + 2 * 40 + 2 = 1083 instructions.
 *
 *	instructions			1 + 60 * 1083 + 3		= 64984
 *	br_inst_retired.cond_ntaken	60 * 300 + 1			= 18001
 *	taken-branches			60 * 80 + 59			= 4859
 *	loads				60 * (700 + 40 returns)		= 44400
 */
#include "check.inc"

_start:	mov	$60, %ebx
round:	.rept	700
	add	(%rsp), %rax
	.endr
	test	%ebx, %ebx
	.rept	300
	jz	wrong
	.endr
	.rept	40
	call	leaf
	.endr
	dec	%ebx
	jnz	round
	exit	0
wrong:	ud2
leaf:	ret
