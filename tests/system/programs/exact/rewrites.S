/*
 * Code that changes the instruction after a store in every round, and its callee too.
 * A round is 2 + 100 + 2 + 2 + 2 = 108 instructions.
 *
 *	instructions			7 + 5000 * 108 + 2 + 3		= 540012
 *	taken-branches			5000 * 2 + 4999 + 1		= 15000
 *	calls				5000				= 5000
 *	stores				5000 * 3			= 15000
 */
#include "check.inc"

	.balign	4096
_start:	mov	$_start, %edi
	mov	$4096, %esi
	mov	$7, %edx			/* PROT_READ | PROT_WRITE | PROT_EXEC */
	system	SYS_mprotect
	mov	$5000, %ebx
	xor	%ebp, %ebp
round:	mov	%ebx, 1f - 4(%rip)
	add	$0x1000000, %ebp
1:	.rept	100
	lea	1(%rax), %rax
	.endr
	mov	%ebx, 2f - 4(%rip)
	call	leaf
	dec	%ebx
	jnz	round
	expect	$5000*5001, %rbp
	exit	0
leaf:	add	$0x1000000, %ebp
2:	ret
